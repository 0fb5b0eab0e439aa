#include "builder/dockerfile/document.h"

#include "base/text/pairs.h"

#include "base/text/text.h"

#define TITLE_LEN 60

bool variable_set(struct arena *arena, struct strings *pairs, const char *name, const char *value,
		  struct error *err)
{
	if (!*name || strchr(name, '='))
		return fail(err, FAULT_INPUT, "\"%s\" cannot be a name", name);
	pairs_set(arena, pairs, arena_printf(arena, "%s=%s", name, value));
	return pairs->len <= MAX_VARIABLES ||
	       fail(err, FAULT_INPUT, "there are more than %d variables or labels", MAX_VARIABLES);
}

bool document_declare(const struct document *document, const struct instruction *arg,
		      const struct strings *globals, struct expander *expander,
		      struct strings *variables, struct error *err)
{
	vec_each (word, &arg->args) {
		const char *fallback = strchr(*word, '='),
			   *name = arena_copy(expander->arena, *word, strcspn(*word, "=")),
			   *value = pairs_get(&document->options.build_args, name);

		if (!value && fallback && !expand_word(expander, fallback + 1, &value, err))
			return false;
		value = value ?: pairs_get(globals, name);
		if (value && !variable_set(expander->arena, variables, name, value, err))
			return false;
	}
	return true;
}

/* The host must not decide an image, so the build platform is always the target's. */
static struct strings platform_args(struct arena *arena, const struct document *document,
				    const struct platform *platform)
{
	static const char *const sides[] = { "BUILD", "TARGET" };
	struct strings args = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
		strings_pushf(arena, &args, "%sPLATFORM=%s", sides[i], platform->name);
		strings_pushf(arena, &args, "%sOS=linux", sides[i]);
		strings_pushf(arena, &args, "%sOSVERSION=", sides[i]);
		strings_pushf(arena, &args, "%sARCH=%s", sides[i], platform->architecture);
		strings_pushf(arena, &args, "%sVARIANT=", sides[i]);
	}
	strings_pushf(arena, &args, "TARGETSTAGE=%s",
		      document->file.stages.items[document->target].name ?: "default");
	vec_each (given, &document->options.build_args)
		if (pairs_get(&args, arena_copy(arena, *given, strcspn(*given, "="))))
			pairs_set(arena, &args, *given);
	return args;
}

static bool add_globals(struct arena *arena, struct document *document,
			const struct platform *platform, struct error *err)
{
	struct strings values = platform_args(arena, document, platform);
	struct expander expander = { .arena = arena,
				     .escape = document->file.escape,
				     .variables = &values };

	vec_each (arg, &document->file.args)
		if (!document_declare(document, arg, &values, &expander, &values, err))
			return fail_within(err, "%s:%u", document->file.path, arg->line);
	vec_push(arena, &document->globals, { .platform = platform, .values = values });
	return true;
}

const struct strings *document_globals(const struct document *document,
				       const struct platform *platform)
{
	const struct global_args *globals = document->globals.items;

	while (globals->platform != platform)
		globals++;
	return &globals->values;
}

static bool find_target(struct arena *arena, struct document *document, struct error *err)
{
	const struct dockerfile *file = &document->file;
	const char *wanted = document->options.target;
	struct strings names = { 0 };

	for (document->target = file->stages.len; document->target-- > 0;) {
		const char *name = file->stages.items[document->target].name;

		if (!wanted || (name && str_is_nocase(str_from(wanted), name)))
			return true;
		if (name)
			strings_push(arena, &names, name);
	}
	strings_sort_unique(&names);
	fail(err, FAULT_INPUT, "%s has no stage \"%s\"", file->path, wanted);
	if (!names.len)
		return fail_hint(err, "name one with FROM IMAGE AS NAME");
	return fail_hint(err, "it has %s", strings_join(arena, &names, ", "));
}

static void add_declared(struct arena *arena, const struct instructions *list, struct map *names)
{
	vec_each (instruction, list) {
		const struct instruction *arg = instruction;
		AUTO(error) ignored = { 0 };
		struct instruction trigger;

		if (arg->keyword == KEYWORD_ONBUILD &&
		    dockerfile_parse_trigger(arena, arg->args.items[0], &trigger, &ignored))
			arg = &trigger;
		for (size_t i = 0; arg->keyword == KEYWORD_ARG && i < arg->args.len; i++)
			map_put_str(arena, names,
				    (struct str){ arg->args.items[i],
						  strcspn(arg->args.items[i], "=") },
				    instruction);
	}
}

static bool sounds_secret(const char *name)
{
	return strcasestr(name, "token") || strcasestr(name, "passw") || strcasestr(name, "secret");
}

/* A job may give every image the same arguments. Those that this one lacks stay out of its
 * evidence. */
static void keep_declared_args(struct arena *arena, struct document *document)
{
	struct dockerfile_options *options = &document->options;
	const struct strings given = options->build_args;
	const char *path = document->file.path;
	struct map declared = { 0 };

	add_declared(arena, &document->file.args, &declared);
	vec_each (stage, &document->file.stages)
		add_declared(arena, &stage->body, &declared);
	options->build_args = (struct strings){ 0 };
	vec_each (pair, &given) {
		const char *name = arena_copy(arena, *pair, strcspn(*pair, "="));

		if (!map_get(&declared, name)) {
			report(options->reporter, REPORT_WARNING,
			       "%s has no ARG %s, so that --build-arg is not used", path, name);
			continue;
		}
		if (sounds_secret(name))
			report(options->reporter, REPORT_WARNING,
			       "the value of %s will be in the provenance; --secret keeps one out",
			       name);
		pairs_set(arena, &options->build_args, *pair);
	}
	strings_sort_unique(&options->build_args);
}

bool document_parse(struct arena *arena, const char *path, struct str text,
		    const struct dockerfile_options *options, struct document *out,
		    struct error *err)
{
	const struct platforms platforms = platforms_all(arena);

	*out = (struct document){ .options = *options };
	if (!dockerfile_parse(arena, path, text, &out->file, err) || !find_target(arena, out, err))
		return false;
	keep_declared_args(arena, out);
	vec_each (platform, &platforms)
		if (!add_globals(arena, out, *platform, err))
			return false;
	return true;
}

const char *instruction_title(struct arena *arena, const struct instruction *instruction)
{
	const char *text = instruction->text;
	AUTO(buf) title = { 0 };

	if (instruction->keyword == KEYWORD_RUN) {
		text = strings_join(arena, &instruction->args, " ");
		if (instruction->heredocs.len && starts_with(text, "<<"))
			text = instruction->heredocs.items[0].text;
	}
	struct str rest = str_from(text);

	for (struct str word; title.len <= TITLE_LEN && str_next_word(&rest, &word);)
		buf_printf(&title, "%s%.*s", title.len ? " " : "", STR_ARG(word));
	if (title.len > TITLE_LEN) {
		size_t len = TITLE_LEN;

		while (!utf8_sequence_len(str_skip(buf_str(&title), len)) && len)
			len--;
		buf_truncate(&title, len);
		buf_puts(&title, "…");
	}
	return title.len ? text_printable(arena, title.data) : "RUN";
}

struct strings *document_name_instructions(struct arena *arena, const struct dockerfile *file)
{
	struct strings *names = arena_array(arena, struct strings, file->stages.len);
	struct map counts = { 0 };

	for (size_t i = 0; i < file->stages.len; i++) {
		vec_each (instruction, &file->stages.items[i].body) {
			const char *title = instruction_title(arena, instruction);
			unsigned *count = map_get(&counts, title) ?: arena_new(arena, unsigned);

			map_put(arena, &counts, title, count);
			strings_push(arena, &names[i],
				     ++*count > 1 ? arena_printf(arena, "%s (%u)", title, *count)
						  : title);
		}
	}
	return names;
}
