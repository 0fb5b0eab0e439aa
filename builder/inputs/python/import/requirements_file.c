#include "builder/inputs/python/import/requirements_file.h"

#include "base/text/path.h"

#define MAX_FILES 100

struct included {
	struct toml name; /* with the position of the line that includes it */
	bool constrains;
};

struct reading {
	struct arena *arena;
	struct python_settings *settings;
	VEC(struct included) files;
	struct included current;
	unsigned line; /* on which the statement being read begins */
};

static struct str without_comment(struct str line)
{
	for (size_t i = 0; i < line.len; i++)
		if (line.ptr[i] == '#' && (!i || strchr(BLANKS, line.ptr[i - 1])))
			line.len = i;
	return str_trim(line);
}

/* Takes "--name=value", "--name value", "-r value" or "-rvalue". A flag must come last. */
static bool next_option(struct str *rest, struct str *name, struct str *value)
{
	if (!str_next_word(rest, name))
		return false;
	if (name->len > 2 && name->ptr[0] == '-' && name->ptr[1] != '-') {
		*value = str_skip(*name, 2);
		name->len = 2;
	} else if (!str_cut(*name, '=', name, value) && !str_next_word(rest, value)) {
		*value = str_from("");
	}
	return true;
}

static bool include(struct reading *reading, struct str path, bool constrains, struct error *err)
{
	const char *from = reading->current.name.string;
	const char *name = str_dup(reading->arena, path);

	if (str_contains(path, "://"))
		return fail(err, FAULT_INPUT, "only local files can be included, not a URL");
	if (reading->files.len == MAX_FILES)
		return fail(err, FAULT_INPUT,
			    "more than %d files are included; do they form a loop?", MAX_FILES);
	if (strchr(from, '/'))
		name = path_join(reading->arena, path_parent(reading->arena, from), name);
	vec_push(reading->arena, &reading->files,
		 { { TOML_STRING, "-r", from, reading->line, 1, name }, constrains });
	return true;
}

static bool is_folder(struct str text)
{
	if (str_contains(text, ".whl") || str_contains(text, ".tar.") || str_contains(text, ".zip"))
		return false;
	return str_eat_prefix(&text, ".") || str_eat_prefix(&text, "/") ||
	       str_eat_prefix(&text, "file:");
}

/* pip also takes a bare URL, whose "#egg=" or whose wheel's name says what it is. */
static struct str with_name(struct arena *arena, struct str text)
{
	const char *whole = str_dup(arena, text), *egg = strstr(whole, "egg=");
	struct str rest = text, name;

	str_take(&rest, LOWERCASE "+");
	if (!str_eat_prefix(&rest, "://"))
		return text;
	rest = egg ? str_from(egg + strlen("egg=")) : str_from(path_name(whole));
	name = str_take_until(&rest, egg ? BLANKS "&;" : "-");
	if (!egg && !str_contains(rest, ".whl"))
		return text;
	return str_from(arena_printf(arena, "%.*s @ %s", STR_ARG(name), whole));
}

static bool add_requirement(struct reading *reading, struct str text, struct strings hashes,
			    struct error *err)
{
	struct python_settings *settings = reading->settings;
	struct python_requirements *list =
		reading->current.constrains ? &settings->constraints : &settings->requirements;

	if (is_folder(text)) {
		vec_push(reading->arena, &settings->paths,
			 { .path = str_dup(reading->arena, str_take_until(&text, BLANKS "[;")) });
		return true;
	}
	if (!(reading->current.constrains ? python_requirements_add : python_requirements_add_any)(
		    reading->arena, list, with_name(reading->arena, text), err))
		return false;
	list->items[list->len - 1].hashes = hashes;
	return true;
}

static bool read_option(struct reading *reading, struct str statement, struct error *err)
{
	const struct strings sources =
		STRINGS("-i", "--index-url", "--extra-index-url", "-f", "--find-links",
			"--no-index", "--trusted-host", "--pre", "--no-binary");
	const struct strings implied =
		STRINGS("--require-hashes", "--prefer-binary", "--only-binary");
	struct str name = { 0 }, value = { 0 };

	next_option(&statement, &name, &value);
	const char *option = str_dup(reading->arena, name);

	if (streq(option, "-r") || streq(option, "--requirement"))
		return include(reading, value, reading->current.constrains, err);
	if (streq(option, "-c") || streq(option, "--constraint"))
		return include(reading, value, true, err);
	if (streq(option, "-e") || streq(option, "--editable")) {
		if (!is_folder(value) && !str_contains(value, "://"))
			value = str_from(arena_printf(reading->arena, "./%.*s", STR_ARG(value)));
		return add_requirement(reading,
				       str_from(arena_printf(reading->arena, "%.*s %.*s",
							     STR_ARG(value), STR_ARG(statement))),
				       (struct strings){ 0 }, err);
	}
	if (strings_contain(&sources, option)) {
		strings_push(reading->arena, &reading->settings->ignored_options, option);
		return true;
	}
	if (strings_contain(&implied, option))
		return true;
	fail(err, FAULT_INPUT, "the option %s cannot be imported", option);
	return fail_hint(err, "list packages of the mirror only; copy your own code with [[file]]");
}

static bool read_hashes(struct arena *arena, struct str options, struct strings *hashes,
			struct error *err)
{
	for (struct str name, value; next_option(&options, &name, &value);) {
		struct digest digest;

		if (!str_is(name, "--hash"))
			return fail(err, FAULT_INPUT, "the option %.*s cannot be imported",
				    STR_ARG(name));
		if (!digest_parse_name(str_from(lowercase(arena, value)), &digest))
			return fail(err, FAULT_INPUT,
				    "--hash takes \"sha256:\" and 64 hex digits, not \"%.*s\"",
				    STR_ARG(value));
		strings_push(arena, hashes, arena_strdup(arena, digest_hex(&digest).text));
	}
	return true;
}

static bool read_statement(struct reading *reading, struct str statement, struct error *err)
{
	struct strings hashes = { 0 };
	size_t end = 1;

	if (!statement.len)
		return true;
	if (*statement.ptr == '-')
		return read_option(reading, statement, err);
	while (end < statement.len &&
	       !(strchr(BLANKS, statement.ptr[end - 1]) && starts_with(statement.ptr + end, "--")))
		end++;
	return read_hashes(reading->arena, str_skip(statement, end), &hashes, err) &&
	       add_requirement(reading, (struct str){ statement.ptr, end }, hashes, err);
}

/* pip also ends a line at a lone carriage return. */
static bool next_line(struct str *rest, struct str *line)
{
	bool has_line = rest->len > 0;

	*line = str_take_until(rest, "\r\n");
	*rest = str_skip(*rest, rest->len > 0);
	return has_line;
}

static bool read_text(struct reading *reading, struct str text, struct error *err)
{
	AUTO(buf) statement = { 0 };
	struct str line;

	reading->line = 1;
	for (unsigned number = 1; next_line(&text, &line); number++) {
		line = without_comment(line);
		bool continues = str_eat_suffix(&line, "\\") && text.len;

		buf_printf(&statement, "%.*s ", STR_ARG(line));
		if (continues)
			continue;
		if (!read_statement(reading, str_trim(buf_str(&statement)), err))
			return fail_within(err, "%s:%u", reading->current.name.string,
					   reading->line);
		buf_truncate(&statement, 0);
		reading->line = number + 1;
	}
	return true;
}

bool requirements_file_read(struct arena *arena, const struct toml *name,
			    struct python_settings *settings, struct error *err)
{
	struct reading reading = { arena, settings };

	vec_push(arena, &reading.files, { *name });
	for (size_t i = 0; i < reading.files.len; i++) {
		struct str text;

		reading.current = reading.files.items[i];
		if (!python_import_file(arena, &reading.current.name, &settings->imported, &text,
					err) ||
		    !read_text(&reading, text, err))
			return false;
	}
	strings_sort_unique(&settings->ignored_options);
	return true;
}
