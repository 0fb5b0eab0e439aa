#include "builder/dockerfile/syntax/ignore.h"
#include "builder/dockerfile/syntax/mount.h"
#include "builder/dockerfile/syntax/values.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>

#define EXPANDER(arena_)                                                                     \
	{                                                                                    \
		.arena = (arena_), .escape = '\\',                                           \
		.variables = &STRINGS("V=1.22.3", "P=/a/b/c.tar.gz", "E=", "S=x y", "U=äöü") \
	}

TEST(test_words_expand)
{
	static const char *const cases[][2] = {
		{ "$V-${V}x$Vx.$NO", "1.22.3-1.22.3x." },
		{ "'$V' \"$V\" \\$V", "$V 1.22.3 $V" },
		{ "\"a\\\"b\\n\\\\\\$\" a\\nb 'a\\'", "a\"b\\n\\$ anb a\\" },
		{ "$ $/ $1x $$ $@ a\\", "$ $/ x   a" },
		{ "$V→$Vé", "1.22.3→" },
		{ "${NO:-d} ${E:-d} ${E-d} ${NO-d} ${V:-d}", "d d  d 1.22.3" },
		{ "${NO:+d}|${E:+d}|${E+d}|${V:+d}", "||d|d" },
		{ "${V:?m}${E?m}", "1.22.3" },
		{ "${NO:-${E:-\"$S\"}'}'}", "x y}" },
		{ "${P#*/} ${P##*/} ${P#x} ${NO#*}", "a/b/c.tar.gz c.tar.gz /a/b/c.tar.gz " },
		{ "${P%.*} ${P%%.*} ${V%.?} ${V%}", "/a/b/c.tar /a/b/c 1.22 1.22.3" },
		{ "${V/./_} ${V//./} ${V/2*/x} ${V//*/x} ${NO/a/b}", "1_22.3 1223 1.x x " },
		{ "${P//\\//-} ${V//\\?/x} ${V//[.]/x}", "-a-b-c.tar.gz 1.22.3 1.22.3" },
		{ "${U#?} ${U%?} ${U//?/.} ${U///-}", "öü äö ... -ä-ö-ü-" },
	};
	AUTO(arena) arena = { 0 };
	struct expander expander = EXPANDER(&arena);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };
		const char *result;

		assert_succeeds(expand_word(&expander, cases[i][0], &result, &err), &err);
		assert_string_equal(result, cases[i][1]);
	}
}

TEST(test_broken_words_are_refused)
{
	static const char *const cases[][2] = {
		{ "it's", "closing ' is missing" },
		{ "\"a", "closing \" is missing" },
		{ "${V", "closing } is missing" },
		{ "${V:-a", "closing } is missing" },
		{ "${V/a}", "closing / is missing" },
		{ "${}", "needs a name" },
		{ "${V:0:1}", "modifier" },
		{ "${V:#a}", "modifier" },
		{ "${V^^}", "modifier" },
		{ "${NO?say which}", "NO: say which" },
		{ "${E:?}", "--build-arg E=VALUE" },
	};
	AUTO(arena) arena = { 0 };
	struct expander expander = EXPANDER(&arena);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };
		const char *result;

		assert_false(expand_word(&expander, cases[i][0], &result, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
	}
}

TEST(test_expansion_is_bounded)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct expander expander = EXPANDER(&arena);
	const char *word = "x", *result;

	for (int depth = 0; depth <= EXPAND_MAX_DEPTH; depth++) {
		assert_succeeds(expand_word(&expander, word, &result, &err), &err);
		word = arena_printf(&arena, "${NO:-%s}", word);
	}
	assert_false(expand_word(&expander, word, &result, &err));
	assert_error(&err, FAULT_INPUT, "nested more than 32 deep");
	expander.spent = EXPAND_MAX_SIZE - strlen("1.22.3");
	assert_succeeds(expand_word(&expander, "$V", &result, &err), &err);
	assert_false(expand_word(&expander, "$V", &result, &err));
	assert_error(&err, FAULT_INPUT, "limit of 64");
}

TEST(test_a_heredoc_keeps_its_quotes_and_ignores_the_escape_directive)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct expander expander = EXPANDER(&arena);
	const char *result;

	expander.escape = '`';
	assert_succeeds(expand_word(&expander, "c:\\$V`$V", &result, &err), &err);
	assert_string_equal(result, "c:\\1.22.3$V");
	assert_succeeds(expand_heredoc(&expander, "it's \"$V\" \\$V `a`\n", &result, &err), &err);
	assert_string_equal(result, "it's \"1.22.3\" $V `a`\n");
}

TEST(test_ignore_patterns)
{
	static const struct {
		const char *file, *ignored, *kept;
	} cases[] = {
		{ "a", "a a/b/c", "ab b/a" },
		{ "/a/\n./b/../c", "a c/d", "b" },
		{ "*.md", "x.md .md x.md/y", "d/x.md x.mdx" },
		{ "*/t?", "a/t1 a/tä/x", "t1 a/b/t1 a/t" },
		{ "**/*.o", "x.o a/b/x.o", "x.oo" },
		{ "a/**/z", "a/z a/b/c/z", "a/bz z" },
		{ "a/**", "a/b a/b/c", "a ab" },
		{ "**.log", "x.log a/x.log", "log" },
		{ "**", "a a/b", "" },
		{ "[a-c]x\n[^a-y]", "bx z", "dx a" },
		{ "\\*\na+(b)", "* a+(b)", "a aab" },
		{ "# a\n\n  b  \n #c", "b #c", "a" },
		{ "*\n! src\nsrc/t", "a src/t/u", "src src/a" },
		{ "!a\na", "a", "" },
		{ ".\n..\n../a", "", "a" },
	};
	AUTO(arena) arena = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct str ignored = str_from(cases[i].ignored), kept = str_from(cases[i].kept),
			   path;
		AUTO(error) err = { 0 };
		struct ignore_list list;

		assert_succeeds(ignore_parse(&arena, "f", str_from(cases[i].file), &list, &err),
				&err);
		while (str_next_word(&ignored, &path))
			assert_true(ignore_matches(&list, str_dup(&arena, path)));
		while (str_next_word(&kept, &path))
			assert_false(ignore_matches(&list, str_dup(&arena, path)));
	}
}

TEST(test_an_ignored_folder_is_entered_only_for_an_exception)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct ignore_list list;

	assert_succeeds(ignore_parse(&arena, "f", str_from("*\n!a/b/c\n!d*/e"), &list, &err), &err);
	assert_true(ignore_may_except_beneath(&list, "a/b"));
	assert_true(ignore_may_except_beneath(&list, "dd"));
	assert_false(ignore_may_except_beneath(&list, "a/c"));
	assert_false(ignore_may_except_beneath(&list, "b"));
	assert_false(ignore_parse(&arena, "f", str_from("a\n[b"), &list, &err));
	assert_error(&err, FAULT_INPUT, "f:2: the pattern \"[b\" is unfinished");
	assert_false(ignore_parse(&arena, "f", str_from("!"), &list, &err));
	assert_error(&err, FAULT_INPUT, "needs a pattern");
}

TEST(test_modes)
{
	static const struct {
		const char *text;
		uint32_t before, after;
	} cases[] = {
		{ "4755", S_IFREG | 0600, S_IFREG | 04755 },
		{ "+x", S_IFREG | 0644, S_IFREG | 0755 },
		{ "u=rwX,go=rX", S_IFREG | 0600, S_IFREG | 0644 },
		{ "u=rwX,go=rX", S_IFREG | 0700, S_IFREG | 0755 },
		{ "a+X", S_IFDIR | 0600, S_IFDIR | 0711 },
		{ "g=u,o-r+t", S_IFDIR | 0704, S_IFDIR | 01770 },
		{ "g+s,o=", S_IFREG | 0755, S_IFREG | 02750 },
	};
	static const char *const wrong[] = { "888", "17777", "u", "rwx", "u+z", "u+x,,g+x" };
	AUTO(error) err = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		uint32_t mode = cases[i].before;

		assert_succeeds(chmod_apply(cases[i].text, &mode, &err), &err);
		assert_int_equal(mode, cases[i].after);
	}
	for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
		assert_false(chmod_apply(wrong[i], &(uint32_t){ 0 }, &err));
		assert_error(&err, FAULT_INPUT, "is not a mode");
	}
}

TEST(test_ports_signals_and_intervals)
{
	const struct strings good_ports = STRINGS("80", "53-54/UDP", "127.0.0.1:1:2");
	const struct strings bad_ports = STRINGS("http", "65536", "2-1", "80/ip", "/tcp");
	const struct strings good_signals = STRINGS("9", "SIGTERM", "quit", "SIGRTMIN+3");
	const struct strings bad_signals = STRINGS("0", "SIGNAL", "SIGRTMIN+16", "");
	const struct strings bad_intervals = STRINGS("30", "1d", "s", "-1s", "999us", "9999999h");
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct strings ports = { 0 };
	uint64_t nanoseconds;

	vec_each (text, &good_ports)
		assert_succeeds(ports_parse(&arena, *text, &ports, &err), &err);
	assert_string_equal(strings_join(&arena, &ports, " "), "80/tcp 53/udp 54/udp 2/tcp");
	vec_each (text, &bad_ports)
		assert_false(ports_parse(&arena, *text, &ports, &err));
	vec_each (text, &good_signals)
		assert_succeeds(signal_check(*text, &err), &err);
	vec_each (text, &bad_signals)
		assert_false(signal_check(*text, &err));
	assert_succeeds(interval_parse("1m1.5s2ms", &nanoseconds, &err), &err);
	assert_int_equal(nanoseconds, 61502000000);
	vec_each (text, &bad_intervals)
		assert_false(interval_parse(*text, &nanoseconds, &err));
}

TEST(test_mounts)
{
	static const char *const cases[][2] = {
		{ "target=.", "0 . - - ro 755" },
		{ "from=b,SRC=/$V,dst=/x,rw", "0 /x /1.22.3 - rw 755" },
		{ "type=cache,\"target=/a,b\",sharing=Locked,mode=0700", "1 /a,b - - rw 700" },
		{ "type=secret,id=a/b", "2 /run/secrets/b - a/b ro 400" },
		{ "type=secret,target=/x/key,required", "2 /x/key - key ro 400" },
		{ "type=secret,id=t,env=T", "2 - - t ro 400" },
		{ "type=tmpfs,target=/t,size=1m,readonly=true", "4 /t - - ro 755" },
		{ "type=nfs", "not a type of mount" },
		{ "type=cache", "no \"target\"" },
		{ "type=secret", "needs an \"id\"" },
		{ "target=/x,uid=1", "a bind mount has no \"uid\"" },
		{ "target=/x,z", "not KEY=VALUE" },
		{ "target=/x,ro=maybe", "true or false" },
		{ "type=cache,target=/x,mode=9", "not a mode" },
	};
	AUTO(arena) arena = { 0 };
	struct expander expander = EXPANDER(&arena);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(error) err = { 0 };
		struct run_mount mount;

		if (!run_mount_parse(&expander, cases[i][0], &mount, &err)) {
			assert_error(&err, FAULT_INPUT, cases[i][1]);
			continue;
		}
		assert_string_equal(arena_printf(&arena, "%d %s %s %s %s %o", mount.type,
						 mount.target ?: "-", mount.source ?: "-",
						 mount.id ?: "-", mount.is_read_only ? "ro" : "rw",
						 (unsigned)mount.mode),
				    cases[i][1]);
	}
}

RUN_TESTS(cmocka_unit_test(test_words_expand), cmocka_unit_test(test_broken_words_are_refused),
	  cmocka_unit_test(test_expansion_is_bounded),
	  cmocka_unit_test(test_a_heredoc_keeps_its_quotes_and_ignores_the_escape_directive),
	  cmocka_unit_test(test_ignore_patterns),
	  cmocka_unit_test(test_an_ignored_folder_is_entered_only_for_an_exception),
	  cmocka_unit_test(test_modes), cmocka_unit_test(test_ports_signals_and_intervals),
	  cmocka_unit_test(test_mounts))
