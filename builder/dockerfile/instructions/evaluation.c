#include "builder/dockerfile/instructions/evaluation.h"

#include "base/text/path.h"

bool evaluate_word(const struct evaluation *now, const char *word, const char **out,
		   struct error *err)
{
	return expand_word(&now->variables->expander, word, out, err);
}

bool evaluate_words(const struct evaluation *now, const struct strings *words, struct strings *out,
		    struct error *err)
{
	*out = (struct strings){ 0 };
	strings_extend(now->arena, out, words);
	vec_each (word, out)
		if (!evaluate_word(now, *word, word, err))
			return false;
	return true;
}

bool evaluate_flag(const struct evaluation *now, const char *name, const char **out,
		   struct error *err)
{
	if (!evaluate_word(now, instruction_flag(now->instruction, name) ?: "", out, err))
		return false;
	*out = **out ? *out : NULL;
	return true;
}

const char *evaluate_path(const struct evaluation *now, const char *path)
{
	return path_resolve(now->arena, now->state->config.workdir ?: "/", path);
}

struct strings evaluate_in_shell(const struct evaluation *now, const char *script)
{
	const struct strings *shell = &now->state->config.shell;
	struct strings argv = { 0 };

	strings_extend(now->arena, &argv, shell->len ? shell : &STRINGS("/bin/sh", "-c"));
	strings_push(now->arena, &argv, script);
	return argv;
}

const struct context_folder *evaluate_folder(const struct evaluation *now, const char *from)
{
	return from ? map_get(&now->line->scope->folders, from) : &now->document->context;
}

bool evaluate_source(const struct evaluation *now, const char *from, const struct image_state **out,
		     struct error *err)
{
	const struct stage *stage = map_get(&now->line->scope->sources, from);

	if (stage) {
		*out = &now->state->stages[stage->index];
		return true;
	}
	fail(err, FAULT_INPUT, "it takes files from \"%s\", which is not locked", from);
	return fail_hint(err, "name it in this stage too: RUN --mount=from=%s,target=/mnt true",
			 from);
}

void evaluation_warn(const struct evaluation *now, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(now->state->ctx->reporter, REPORT_WARNING, "%s:%u: %s", now->document->file.path,
	       now->instruction->line, arena_vprintf(now->arena, fmt, args));
	va_end(args);
}
