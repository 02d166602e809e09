// The data that the server wrote into the page, and the error of a refused tool call.

/** @type {Boot} */
export const boot = JSON.parse(document.body.dataset.boot ?? "");

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} [status] As in HTTP. 0 if it is not known.
   * @param {string} [hint] The end of the message that is meant for a model, and is left out.
   */
  constructor(message, status = 0, hint = "") {
    super(message.replace(hint, "").trim() || message);
    this.status = status;
    this.hint = hint;
  }
}
