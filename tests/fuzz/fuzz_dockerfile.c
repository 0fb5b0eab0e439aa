/* A Dockerfile as a plan and with every word expanded, and the same text as a .dockerignore. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/dockerfile/syntax/git_url.h"
#include "builder/dockerfile/syntax/ignore.h"
#include "builder/dockerfile/syntax/mount.h"
#include "builder/dockerfile/syntax/parse.h"
#include "builder/dockerfile/syntax/values.h"
#include "tests/fuzz/harness.h"

static void check_word(struct expander *expander, const char *word, struct error *err)
{
	struct arena *arena = expander->arena;
	struct run_mount mount;
	struct git_url url;

	if (git_url_is(word) && accepted(git_url_parse(arena, word, &url, err), err))
		git_url_resolve(arena, url.repository, url.folder);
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

/* As `why` reads the one in an image's evidence, which touches no file. */
static void check_plan(struct arena *arena, struct str text, struct error *err)
{
	struct source_files files = { 0 };
	const struct plan *plan;

	vec_push(arena, &files, { .path = "Dockerfile", .name = "Dockerfile", .text = text });
	if (!accepted(dockerfile_load_attached(arena, &files, "{\"file\": \"Dockerfile\"}", NULL,
					       (struct dockerfile_options){ 0 }, &plan, err),
		      err))
		return;
	vec_each (stage, &plan->stages)
		vec_each (needed, &(*stage)->needs)
			assert((*needed)->index < (*stage)->index);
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
	check_plan(arena, input, err);
	expander.escape = file.escape;
	vec_each (stage, &file.stages)
		vec_each (instruction, &stage->body)
			check_instruction(&expander, instruction, err);
}
