// Running requests one at a time, so that they reach the server in the order they were made.

export function serialQueue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  /** @type {<T>(work: () => Promise<T>) => Promise<T>} */
  const enqueue = (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
  return enqueue;
}
