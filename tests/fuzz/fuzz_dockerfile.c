/* A Dockerfile with every word of it expanded, and the same text as a .dockerignore. */
#include "base/text/text.h"
#include "builder/dockerfile/syntax/ignore.h"
#include "builder/dockerfile/syntax/mount.h"
#include "builder/dockerfile/syntax/parse.h"
#include "builder/dockerfile/syntax/values.h"
#include "tests/fuzz/harness.h"

static void check_word(struct expander *expander, const char *word, struct error *err)
{
	struct arena *arena = expander->arena;
	struct run_mount mount;

	accepted(run_mount_parse(expander, word, &mount, err), err);
	if (!accepted(expand_word(expander, word, &word, err), err))
		return;
	const char *path = path_resolve(arena, "/a", word);

	assert(streq(path_resolve(arena, "/b", path), path) && !strstr(path, "/../"));
	accepted(ports_parse(arena, word, &(struct strings){ 0 }, err), err);
	accepted(signal_check(word, err), err);
	accepted(interval_parse(word, &(uint64_t){ 0 }, err), err);
	accepted(chmod_apply(word, &(uint32_t){ 0 }, err), err);
}

static void check_instruction(struct expander *expander, const struct instruction *instruction,
			      struct error *err)
{
	struct arena *arena = expander->arena;
	struct instruction trigger;
	const char *text;

	vec_each (word, &instruction->args)
		check_word(expander, *word, err);
	vec_each (flag, &instruction->flags)
		check_word(expander, strchr(*flag, '=') + 1, err);
	vec_each (heredoc, &instruction->heredocs)
		accepted(expand_heredoc(expander, heredoc_content(arena, heredoc), &text, err),
			 err);
	text = heredocs_restore(arena, instruction->text, &instruction->heredocs);
	accepted(dockerfile_parse_trigger(arena, text, &trigger, err), err);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct expander expander = { .arena = arena, .variables = &STRINGS("A=a/b.c.é", "E=") };
	struct ignore_list ignored;
	struct dockerfile file;

	if (!accepted(text_decode(arena, input, &input, err), err))
		return;
	if (accepted(ignore_parse(arena, "input", input, &ignored, err), err)) {
		ignore_matches(&ignored, "a/b.c/é\xff");
		ignore_may_except_beneath(&ignored, "a");
	}
	if (!accepted(dockerfile_parse(arena, "input", input, &file, err), err))
		return;
	expander.escape = file.escape;
	vec_each (stage, &file.stages)
		vec_each (instruction, &stage->body)
			check_instruction(&expander, instruction, err);
}
