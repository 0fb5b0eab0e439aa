#include "base/pool.h"
#include "tests/unit/unit.h"

#define COUNT 1000

struct tally {
	_Atomic int runs[COUNT];
	size_t first_to_fail;
};

static bool count_run(void *context, size_t index, struct error *err)
{
	struct tally *tally = context;

	tally->runs[index]++;
	return index < tally->first_to_fail || fail(err, FAULT_INPUT, "task %zu failed", index);
}

TEST(each_task_runs_once_and_the_first_failure_is_told)
{
	for (unsigned threads = 1; threads <= 8; threads++) {
		struct tally tally = { .first_to_fail = 500 };
		AUTO(error) err = { 0 };

		assert_false(pool_run(threads, COUNT, count_run, &tally, &err));
		assert_error(&err, FAULT_INPUT, "task 500 failed");
		for (size_t i = 0; i <= 500; i++)
			assert_int_equal(tally.runs[i], 1);
		assert_int_equal(tally.runs[500 + threads], 0);
	}
}

TEST(waiting_succeeds_for_tasks_before_a_failure)
{
	struct tally tally = { .first_to_fail = 10 };
	AUTO(error) err = { 0 };
	AUTO(pool) pool = { 0 };

	pool_start(&pool, 3, COUNT, count_run, &tally);
	assert_false(pool_wait(&pool, COUNT - 1, COUNT, &err));
	assert_error(&err, FAULT_INPUT, "task 10 failed");
	assert_succeeds(pool_wait(&pool, 0, 10, &err), &err);
}

RUN_TESTS(cmocka_unit_test(each_task_runs_once_and_the_first_failure_is_told),
	  cmocka_unit_test(waiting_succeeds_for_tasks_before_a_failure))
