#include "cli/arguments.h"

#include "base/io/file.h"
#include "base/text/suggest.h"
#include "builder/dockerfile/dockerfile.h"

/* A flag together with the structure that it is stored in. */
struct bound_flag {
	const struct flag *flag;
	char *base;
};

struct bound_flags {
	VEC_OF(struct bound_flag);
};

static void bind_flags(struct app *app, const struct command *command, void *args,
		       struct bound_flags *out)
{
	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		vec_push(&app->arena, out, { .flag = flag, .base = args });
	for (const struct shared_flag *shared = shared_flags; shared->flag.name; shared++)
		if (command_takes(command, shared))
			vec_push(&app->arena, out, { .flag = &shared->flag, .base = (char *)app });
}

static bool is_flag(const char *word)
{
	return word[0] == '-' && word[1];
}

/* *@attached is the value in "--name=value" or "-xvalue", or NULL. */
static const struct bound_flag *find_flag(const struct bound_flags *flags, const char *word,
					  const char **attached)
{
	struct str name, value;
	bool is_long = word[1] == '-';

	*attached = str_cut(str_from(word + 2), '=', &name, &value) ? value.ptr : NULL;
	if (!is_long)
		*attached = word[2] ? word + 2 : NULL;
	vec_each (bound, flags)
		if (is_long ? str_is(name, bound->flag->name) : bound->flag->letter == word[1])
			return bound;
	return NULL;
}

/* The index of the first operand from @start on. Any command's flags may stand before it. */
static size_t next_operand(struct app *app, const struct strings *words, size_t start)
{
	struct bound_flags flags = { 0 };

	for (size_t i = 0; i < app->commands->len; i++)
		bind_flags(app, app->commands->items[i], NULL, &flags);
	while (start < words->len && is_flag(words->items[start]) &&
	       !streq(words->items[start], "--")) {
		const char *attached;
		const struct bound_flag *bound = find_flag(&flags, words->items[start], &attached);

		start += bound && bound->flag->kind != FLAG_SWITCH && !attached ? 2 : 1;
	}
	return start;
}

static void drop_word(struct strings *words, size_t index)
{
	memmove(words->items + index, words->items + index + 1,
		(--words->len - index) * sizeof(*words->items));
}

/* The second words of the commands that start with @group. */
static struct strings subcommands_of(struct app *app, const char *group)
{
	struct strings found = { 0 };

	for (size_t i = 0; i < app->commands->len; i++) {
		struct str rest = str_from(app->commands->items[i]->name);

		if (str_eat_prefix(&rest, group) && str_eat_prefix(&rest, " "))
			strings_push(&app->arena, &found, rest.ptr);
	}
	return found;
}

static bool fail_unknown_command(struct app *app, const char *typed, struct error *err)
{
	struct arena *arena = &app->arena;
	struct strings names = { 0 }, subcommands = subcommands_of(app, typed);

	if (subcommands.len) {
		fail(err, FAULT_USAGE, "\"%s\" is not a whole command", typed);
		return fail_hint(err, "follow it with one of: %s",
				 strings_join(arena, &subcommands, ", "));
	}
	fail(err, FAULT_USAGE, "\"%s\" is neither a command nor a recipe", typed);
	if (file_is_folder(typed) && dockerfile_find(arena, typed))
		return fail_hint(err, "for its Dockerfile, run `imgbuild build %s`", typed);
	if (file_exists(arena_printf(arena, "%s.toml", typed)))
		return fail_hint(err, "did you mean \"%s.toml\"?", typed);
	for (size_t i = 0; i < app->commands->len; i++) {
		if (ends_with(app->commands->items[i]->name, arena_printf(arena, " %s", typed)))
			return fail_hint(err, "did you mean \"%s\"?",
					 app->commands->items[i]->name);
		strings_push(arena, &names, app->commands->items[i]->name);
	}
	const char *near = suggest(arena, typed, &names);

	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "see `imgbuild --help`");
}

static bool looks_like_file(const char *word)
{
	return strpbrk(word, "./") || dockerfile_is_named(word) ||
	       (file_exists(word) && !file_is_folder(word));
}

/* Takes the command's name out of @words. A recipe in its place means `build`. */
static bool take_command(struct app *app, struct strings *words, const struct command **out,
			 struct error *err)
{
	size_t first = next_operand(app, words, 0);

	if (first < words->len && streq(words->items[first], "help")) {
		words->items[first] = "--help";
		first = next_operand(app, words, 0);
	}
	*out = NULL;
	if (first >= words->len)
		return true;
	size_t second = next_operand(app, words, first + 1);
	const char *name = words->items[first];

	if (second < words->len &&
	    (*out = command_find(app->commands,
				 arena_printf(&app->arena, "%s %s", name, words->items[second]))))
		drop_word(words, second);
	if (*out || (*out = command_find(app->commands, name)))
		drop_word(words, first);
	else if (looks_like_file(name))
		*out = command_find(app->commands, "build");
	return *out || strings_contain(words, "--help") || fail_unknown_command(app, name, err);
}

/* Flags of `docker build`, whose nearest name here would do something else. */
static const struct {
	const char *name, *hint;
} docker_flags[] = {
	{ "--iidfile", "the digest is printed, and --json gives it with the rest" },
	{ "--load", "`imgbuild export --format docker-archive` writes what `docker load` reads" },
	{ "--network", "a step's downloads always go through the mirrors" },
	{ "--progress", "--verbose shows all that the steps print" },
	{ "--provenance", "leave it out: every build writes its provenance" },
	{ "--pull", "the lock pins each base, and `imgbuild lock --update` moves it" },
	{ "--rm", "leave it out: no container is left behind" },
	{ "--sbom", "leave it out: every build writes its SBOMs" },
	{ "--ssh", "use an https:// URL, and give its mirror the credentials" },
};

static bool fail_unknown_flag(struct app *app, const struct command *command,
			      const struct bound_flags *flags, const char *word, struct error *err)
{
	const char *name = arena_copy(&app->arena, word, strcspn(word, "="));
	struct strings names = { 0 };

	vec_each (bound, flags)
		strings_pushf(&app->arena, &names, "--%s", bound->flag->name);
	const char *near = suggest(&app->arena, name, &names);

	fail(err, FAULT_USAGE, "%s has no flag %s", command->name, name);
	for (size_t i = 0; streq(command->name, "build") && i < ARRAY_LEN(docker_flags); i++)
		if (streq(name, docker_flags[i].name))
			return fail_hint(err, "%s", docker_flags[i].hint);
	if (!near && strstr(command->operands ?: "", "[-- "))
		return fail_hint(err, "a command and its own flags go after --");
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "see `imgbuild %s --help`", command->name);
}

static bool set_flag(struct app *app, const struct bound_flag *bound, const char *value,
		     struct error *err)
{
	const struct flag *flag = bound->flag;
	void *place = bound->base + flag->offset;

	if (flag->kind == FLAG_SWITCH) {
		*(bool *)place = true;
		return !value || fail(err, FAULT_USAGE, "--%s takes no value", flag->name);
	}
	if (!value || !*value)
		return fail(err, FAULT_USAGE, "--%s needs a value: --%s %s", flag->name, flag->name,
			    flag->value_name);
	if (flag->kind == FLAG_LIST) {
		strings_push(&app->arena, place, value);
		return true;
	}
	if (*(const char **)place)
		return fail(err, FAULT_USAGE, "--%s is given twice", flag->name);
	*(const char **)place = value;
	return true;
}

static bool check_operands(struct app *app, const struct command *command, struct error *err)
{
	const struct strings subcommands = subcommands_of(app, command->name);

	if (app->operands.len < command->min_operands)
		fail(err, FAULT_USAGE, "%s needs %s", command->name, command->operands);
	else if (app->operands.len > command->max_operands)
		fail(err, FAULT_USAGE, "%s does not expect \"%s\"", command->name,
		     app->operands.items[command->max_operands]);
	else
		return true;
	if (!app->operands.len && starts_with(command->operands ?: "", "RECIPE") &&
	    dockerfile_find(&app->arena, "."))
		return fail_hint(err, "for the Dockerfile here, run `imgbuild %s .`",
				 command->name);
	if (subcommands.len)
		return fail_hint(err, "give it alone, or with one of: %s",
				 strings_join(&app->arena, &subcommands, ", "));
	return fail_hint(err, "see `imgbuild %s --help`", command->name);
}

bool arguments_parse(struct app *app, struct strings words, struct invocation *out,
		     struct error *err)
{
	struct bound_flags flags = { 0 };
	bool flags_ended = false;

	if (!take_command(app, &words, &out->command, err))
		return false;
	if (!out->command) {
		app->help = strings_contain(&words, "--help") || strings_contain(&words, "-h");
		return true;
	}
	out->args = arena_alloc(&app->arena, out->command->args_size);
	bind_flags(app, out->command, out->args, &flags);
	for (size_t i = 0; i < words.len; i++) {
		const char *word = words.items[i], *value;

		if (!flags_ended && (starts_with(word, "–") || starts_with(word, "—"))) {
			fail(err, FAULT_USAGE, "\"%s\" starts with a typographic dash", word);
			return fail_hint(err, "retype it with two hyphens");
		}
		if (flags_ended || !is_flag(word)) {
			strings_push(&app->arena, &app->operands, word);
			continue;
		}
		if ((flags_ended = streq(word, "--")))
			continue;
		const struct bound_flag *bound = find_flag(&flags, word, &value);

		if (!bound)
			return fail_unknown_flag(app, out->command, &flags, word, err);
		if (!value && bound->flag->kind != FLAG_SWITCH && i + 1 < words.len &&
		    !starts_with(words.items[i + 1], "--"))
			value = words.items[++i];
		if (!set_flag(app, bound, value, err))
			return false;
	}
	return app->help || check_operands(app, out->command, err);
}
