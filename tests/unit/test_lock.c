#include "builder/lock/lock.h"
#include "tests/unit/unit.h"

static const char *awkward_text(struct arena *arena, unsigned *seed)
{
	static const char *const pieces[] = { "a",    "é",   "\"", "\\",  "\n",
					      "\x7f", " = ", "#",  "[x]", "'''" };

	return arena_printf(arena, "%s%s", pieces[rand_r(seed) % ARRAY_LEN(pieces)],
			    pieces[rand_r(seed) % ARRAY_LEN(pieces)]);
}

TEST(random_locks_read_back_as_written_in_any_order)
{
	for (unsigned round = 1; round <= 50; round++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct lock lock = { .format = 1 + round % 2, .epoch = round }, reversed, again;
		unsigned seed = round;

		platforms_add(&arena, &lock.platforms, platform_of_host());
		reversed = lock;
		for (int i = 0; i < 20; i++) {
			struct pin pin = { "deb",
					   awkward_text(&arena, &seed),
					   awkward_text(&arena, &seed),
					   lock.platforms,
					   "m",
					   awkward_text(&arena, &seed),
					   { digest_of(str_from("")), rand_r(&seed) } };

			pin_set(&arena, &pin, "z", awkward_text(&arena, &seed));
			pin_set(&arena, &pin, "odd key", awkward_text(&arena, &seed));
			vec_push(&arena, &lock.pins, pin);
		}
		for (size_t i = lock.pins.len; i-- > 0;)
			vec_push(&arena, &reversed.pins, lock.pins.items[i]);
		lock_settle(&arena, &lock);
		lock_settle(&arena, &reversed);
		struct str text = lock_format(&arena, &lock);

		assert_succeeds(lock_parse(&arena, "a.lock", text, &again, &err), &err);
		assert_int_equal(again.pins.len, 20);
		assert_string_equal(lock_format(&arena, &again).ptr, text.ptr);
		assert_string_equal(lock_format(&arena, &reversed).ptr, text.ptr);
	}
}

#define HEAD                                                                                    \
	"format = 1\nepoch = 1\nplatforms = ['amd64']\n[[package]]\necosystem = 'deb'\nname = " \
	"'a'\nversion = '1'\nplatforms = ['amd64']\nmirror = 'm'\nsize = 1\n"
#define SIXTEEN(digit)                                                                            \
	digit digit digit digit digit digit digit digit digit digit digit digit digit digit digit \
		digit
#define SHA256(digit) "sha256 = '" SIXTEEN(digit digit digit digit) "'\n"

TEST(a_lock_that_pins_nothing_or_climbs_out_is_refused)
{
	static const char *const cases[][2] = {
		{ "format = 3\n", "upgrade imgbuild" },
		{ "version = 1\n", "not an imgbuild lock" },
		{ "<<<<<<< HEAD\n", "restore the lock" },
		{ HEAD "path = 'a'\n", "needs the key \"sha256\"" },
		{ HEAD "path = 'a'\n" SHA256("0"), "pins nothing" },
		{ HEAD "path = '../../etc/passwd'\n" SHA256("1"), "contains \"..\"" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct lock lock;

		assert_false(lock_parse(&arena, "a.lock", str_from(cases[i][0]), &lock, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
	}
}

RUN_TESTS(cmocka_unit_test(random_locks_read_back_as_written_in_any_order),
	  cmocka_unit_test(a_lock_that_pins_nothing_or_climbs_out_is_refused))
