from benchmarks import jobs


def test_ten_everyday_jobs_are_done_over_mcp_within_their_numbers_of_calls():
    assert jobs.main() == 0
