#include "base/memory/buf.h"
#include "builder/dockerfile/syntax/parse.h"
#include "tests/unit/unit.h"

/* "LINE KEYWORD --flag=value <argument> NAME:{heredoc};" for each instruction after FROM. */
static const char *describe(struct arena *arena, const struct dockerfile *file)
{
	AUTO(buf) text = { 0 };

	vec_each (instruction, &file->stages.items[0].body) {
		buf_printf(&text, "%u %s%s", instruction->line, keyword_name(instruction->keyword),
			   instruction->is_json ? "[]" : "");
		vec_each (flag, &instruction->flags)
			buf_printf(&text, " --%s", *flag);
		vec_each (argument, &instruction->args)
			buf_printf(&text, " <%s>", *argument);
		vec_each (heredoc, &instruction->heredocs)
			buf_printf(&text, " %s%s:{%s}", heredoc->is_quoted ? "'" : "",
				   heredoc->name, heredoc_content(arena, heredoc));
		buf_putc(&text, ';');
	}
	return buf_keep(arena, &text).ptr;
}

static bool parse(struct arena *arena, const char *text, struct dockerfile *file, struct error *err)
{
	if (!strstr(text, "FROM"))
		text = arena_printf(arena, "FROM a\n%s", text);
	return dockerfile_parse(arena, "F", str_from(text), file, err);
}

TEST(test_instructions_are_split_as_buildkit_splits_them)
{
	static const char *const cases[][2] = {
		{ "  run\ta  b # c ", "2 RUN <a  b # c>;" },
		{ "\xc2\xa0 USER a", "2 USER <a>;" },
		{ "RUN a \\  \n  # why\n\n b\\\nc\nUSER d", "2 RUN <a  bc>;7 USER <d>;" },
		{ "RUN a\\\\\nUSER b \\", "2 RUN <a\\\\>;3 USER <b>;" },
		{ "# a \\\nUSER b", "3 USER <b>;" },
		{ "#Escape = `\nFROM a\nRUN c:\\\nRUN a`\nb", "3 RUN <c:\\>;4 RUN <ab>;" },
		{ "\n# escape=`\nFROM a\nRUN a`", "4 RUN <a`>;" },
		{ "# syntax=docker/dockerfile:1\n# check=skip=all\nFROM a\nCMD", "4 CMD <>;" },
		{ "CMD [\"a b\", \"\\u00e9\"]\nCMD []", "2 CMD[] <a b> <é>;3 CMD[];" },
		{ "RUN [ -f a ] && b", "2 RUN <[ -f a ] && b>;" },
		{ "ENV a  b c=d", "2 ENV <a> <b c=d>;" },
		{ "ENV a=\"b c\" d=e\\ f g= h='\\' i==",
		  "2 ENV <a> <\"b c\"> <d> <e\\ f> <g> <> <h> <'\\'> <i> <=>;" },
		{ "ARG a b=\"c d\"", "2 ARG <a> <b=\"c d\">;" },
		{ "COPY --link --chown=\"a b\" --exclude=1 --exclude=2 -- --c d",
		  "2 COPY --link=true --chown=a b --exclude=1 --exclude=2 <--c> <d>;" },
		{ "ADD --unpack=FALSE [\"a b\", \"c\"]", "2 ADD[] --unpack=false <a b> <c>;" },
		{ "HEALTHCHECK --retries=2 cmd a b",
		  "2 HEALTHCHECK --retries=2 <CMD-SHELL> <a b>;" },
		{ "HEALTHCHECK CMD [\"a\"]\nHEALTHCHECK none",
		  "2 HEALTHCHECK[] <CMD> <a>;3 HEALTHCHECK <NONE>;" },
		{ "RUN <<A\n# b \\\n\n A\nA\nUSER c",
		  "2 RUN <<<A> A:{# b \\\n\n A\n};7 USER <c>;" },
		{ "RUN a 3<<-'A B' << C\n\t1\n\tA B\nC",
		  "2 RUN <a 3<<-'A B' << C> 'A B:{1\n} C:{};" },
		{ "RUN a '<<A' \"b <<B\" \\<<C <<<D e<<E",
		  "2 RUN <a '<<A' \"b <<B\" \\<<C <<<D e<<E>;" },
		{ "CMD a <<A\nRUN [\"<<A\"]", "2 CMD <a <<A>;3 RUN[] <<<A>;" },
		{ "ONBUILD COPY <<A /b\nc\nA", "2 ONBUILD <COPY <<A /b> A:{c\n};" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct dockerfile file;

		assert_succeeds(parse(&arena, cases[i][0], &file, &err), &err);
		assert_string_equal(describe(&arena, &file), cases[i][1]);
	}
}

TEST(test_mistakes_name_their_line)
{
	static const char *const cases[][2] = {
		{ "# no FROM", "F has no FROM" },
		{ "ENV a=b\nFROM a", "F:1: ENV comes before the first FROM" },
		{ "FROM a b", "only AS and a name" },
		{ "FROM a AS 1st", "cannot name a stage" },
		{ "# escape=x\nFROM a", "F:1: the escape character" },
		{ "# escape=`\n# escape=`\nFROM a", "F:2: the escape directive is given twice" },
		{ "# syntax=example.com/other\nFROM a", "another front end" },
		{ "\nCOPPY a b", "did you mean \"COPY\"?" },
		{ "RUN a\n  && b", "F:3: \"&&\" is not an instruction" },
		{ "RUN <<A\nb\n A", "F:2: the heredoc A has no end" },
		{ "COPY a", "no destination" },
		{ "COPY a <<B\nB", "no destination" },
		{ "COPY --form=a b c", "COPY has no flag --form" },
		{ "COPY --from a b c", "--from needs a value" },
		{ "COPY --link --link a b", "given twice" },
		{ "COPY --link=yes a b", "true or false" },
		{ "CMD [1]", "only strings" },
		{ "SHELL bash -c", "only a JSON array" },
		{ "SHELL []", "needs an argument" },
		{ "WORKDIR", "write WORKDIR /app" },
		{ "ENV a", "has no value" },
		{ "ENV a=b c", "no \"=\" in \"c\"" },
		{ "LABEL =b", "no name" },
		{ "HEALTHCHECK CMD", "no command" },
		{ "HEALTHCHECK curl", "or only NONE" },
		{ "ONBUILD onbuild RUN a", "cannot follow ONBUILD" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		struct dockerfile file;

		assert_false(parse(&arena, cases[i][0], &file, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
	}
}

TEST(test_the_irregular_is_accepted_with_a_warning)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct dockerfile file;

	assert_succeeds(
		parse(&arena, "FROM a AS b\nCMD ['a']\nRUN a \\\n\n b\nFROM a as B", &file, &err),
		&err);
	assert_string_equal(
		strings_join(&arena, &file.warnings, "\n"),
		"F:2: these brackets are not a JSON array, so a shell gets them as they are\n"
		"F:3: this instruction goes on past an empty line\n"
		"F:6: an earlier stage has the same name");
}

TEST(test_counts_are_bounded)
{
	static const struct {
		const char *line;
		int most;
	} cases[] = { { "FROM a\n", DOCKERFILE_MAX_STAGES },
		      { "USER a\n", DOCKERFILE_MAX_INSTRUCTIONS } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		AUTO(error) err = { 0 };
		AUTO(buf) text = { 0 };
		struct dockerfile file;

		for (int count = 0; count < cases[i].most; count++)
			buf_puts(&text, count ? cases[i].line : "FROM a\n");
		assert_succeeds(parse(&arena, text.data, &file, &err), &err);
		buf_puts(&text, cases[i].line);
		assert_false(parse(&arena, text.data, &file, &err));
		assert_error(&err, FAULT_INPUT, "there are more than");
	}
}

RUN_TESTS(cmocka_unit_test(test_instructions_are_split_as_buildkit_splits_them),
	  cmocka_unit_test(test_mistakes_name_their_line),
	  cmocka_unit_test(test_the_irregular_is_accepted_with_a_warning),
	  cmocka_unit_test(test_counts_are_bounded))
