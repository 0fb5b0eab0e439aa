#include "builder/dockerfile/syntax/instruction.h"

#include "base/json/json.h"
#include "base/memory/buf.h"
#include "base/text/pairs.h"
#include "base/text/suggest.h"

#define SPACES BLANKS "\v\f"
#define MAX_FLAGS 256

struct parsing {
	struct arena *arena;
	char escape;
	struct instruction *out;
	struct error *err;
};

typedef bool argument_parser(const struct parsing *parsing, struct str text);

static argument_parser parse_whole, parse_words, parse_command, parse_list, parse_names,
	parse_pairs, parse_from, parse_copy, parse_shell, parse_healthcheck, parse_trigger;

static const struct grammar {
	const char *name;
	argument_parser *parse;
	const char *example; /* NULL if it may have no arguments */
	const char *flags;   /* "NAME" is a switch, "NAME=" has a value, "NAME*" may be repeated */
} grammars[] = {
	[KEYWORD_ADD] = { "ADD", parse_copy, "SOURCE DESTINATION",
			  "checksum= chmod= chown= exclude* keep-git-dir link unpack" },
	[KEYWORD_ARG] = { "ARG", parse_names, "NAME=default" },
	[KEYWORD_CMD] = { "CMD", parse_command },
	[KEYWORD_COPY] = { "COPY", parse_copy, "SOURCE DESTINATION",
			   "chmod= chown= exclude* from= link parents" },
	[KEYWORD_ENTRYPOINT] = { "ENTRYPOINT", parse_command },
	[KEYWORD_ENV] = { "ENV", parse_pairs, "NAME=value" },
	[KEYWORD_EXPOSE] = { "EXPOSE", parse_words, "8080" },
	[KEYWORD_FROM] = { "FROM", parse_from, "IMAGE AS NAME", "platform=" },
	[KEYWORD_HEALTHCHECK] = { "HEALTHCHECK", parse_healthcheck, "CMD COMMAND",
				  "interval= retries= start-interval= start-period= timeout=" },
	[KEYWORD_LABEL] = { "LABEL", parse_pairs, "NAME=value" },
	[KEYWORD_MAINTAINER] = { "MAINTAINER", parse_whole, "NAME" },
	[KEYWORD_ONBUILD] = { "ONBUILD", parse_trigger, "INSTRUCTION" },
	[KEYWORD_RUN] = { "RUN", parse_command, NULL, "device* mount* network= security=" },
	[KEYWORD_SHELL] = { "SHELL", parse_shell, "[\"/bin/bash\", \"-c\"]" },
	[KEYWORD_STOPSIGNAL] = { "STOPSIGNAL", parse_whole, "SIGTERM" },
	[KEYWORD_USER] = { "USER", parse_whole, "NAME" },
	[KEYWORD_VOLUME] = { "VOLUME", parse_list, "/data" },
	[KEYWORD_WORKDIR] = { "WORKDIR", parse_whole, "/app" },
};

const char *keyword_name(enum keyword keyword)
{
	return grammars[keyword].name;
}

static bool fail_form(const struct parsing *parsing, const char *problem)
{
	const struct grammar *grammar = &grammars[parsing->out->keyword];

	fail(parsing->err, FAULT_INPUT, "%s %s", grammar->name, problem);
	if (grammar->example)
		error_set_hint(parsing->err, "write %s %s", grammar->name, grammar->example);
	return false;
}

static void add_argument(const struct parsing *parsing, struct str text)
{
	strings_push(parsing->arena, &parsing->out->args, str_dup(parsing->arena, text));
}

/* Takes a word and the spaces after it. */
static struct str take_plain(struct str *rest)
{
	struct str word = str_take_until(rest, SPACES);

	str_take(rest, SPACES);
	return word;
}

/* The same, but spaces may be quoted or escaped. The quotes stay, for expansion to read. */
static struct str take_quoted(struct str *rest, char escape)
{
	struct str word = { rest->ptr, 0 };
	char quote = 0;

	while (word.len < rest->len && (quote || !strchr(SPACES, word.ptr[word.len]))) {
		char byte = word.ptr[word.len++];

		if (byte == escape && quote != '\'' && word.len < rest->len)
			word.len++;
		else if (quote ? byte == quote : byte == '"' || byte == '\'')
			quote = quote ? 0 : byte;
	}
	*rest = str_skip(*rest, word.len);
	str_take(rest, SPACES);
	return word;
}

static bool parse_whole(const struct parsing *parsing, struct str text)
{
	add_argument(parsing, text);
	return true;
}

static bool parse_words(const struct parsing *parsing, struct str text)
{
	while (text.len)
		add_argument(parsing, take_plain(&text));
	return true;
}

/* A JSON array, or whatever @otherwise makes of any other text. */
static bool parse_json_or(const struct parsing *parsing, struct str text,
			  argument_parser *otherwise)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON array = NULL;

	if (!text.len || *text.ptr != '[' || !json_parse(text, &array, &ignored))
		return otherwise(parsing, text);
	json_each (item, array) {
		if (!cJSON_IsString(item))
			return fail_form(parsing, "takes only strings in its [ ]");
		add_argument(parsing, str_from(item->valuestring));
	}
	parsing->out->is_json = true;
	return true;
}

static bool parse_command(const struct parsing *parsing, struct str text)
{
	return parse_json_or(parsing, text, parse_whole);
}

static bool parse_list(const struct parsing *parsing, struct str text)
{
	return parse_json_or(parsing, text, parse_words);
}

static bool parse_copy(const struct parsing *parsing, struct str text)
{
	const struct strings *args = &parsing->out->args;
	struct heredoc heredoc;

	if (!parse_list(parsing, text))
		return false;
	if (args->len < 2 ||
	    heredoc_parse(parsing->arena, str_from(args->items[args->len - 1]), &heredoc))
		return fail_form(parsing, "has no destination");
	return true;
}

static bool parse_shell(const struct parsing *parsing, struct str text)
{
	return parse_command(parsing, text) &&
	       (parsing->out->is_json || fail_form(parsing, "takes only a JSON array"));
}

static bool parse_names(const struct parsing *parsing, struct str text)
{
	while (text.len) {
		if (*text.ptr == '=')
			return fail_form(parsing, "has no name before \"=\"");
		add_argument(parsing, take_quoted(&text, parsing->escape));
	}
	return true;
}

static bool parse_pairs(const struct parsing *parsing, struct str text)
{
	struct str rest = text, name, value;

	/* The old form, "NAME the whole value". */
	if (!str_contains(take_quoted(&rest, parsing->escape), "=")) {
		add_argument(parsing, take_plain(&text));
		add_argument(parsing, text);
		return text.len || fail_form(parsing, "has no value");
	}
	while (text.len) {
		if (!str_cut(take_quoted(&text, parsing->escape), '=', &name, &value)) {
			fail_form(parsing, arena_printf(parsing->arena, "has no \"=\" in \"%.*s\"",
							STR_ARG(name)));
			return fail_hint(parsing->err, "put quotes around a value with spaces, and "
						       "a comment on a line of its own");
		}
		if (!name.len)
			return fail_form(parsing, "has no name before \"=\"");
		add_argument(parsing, name);
		add_argument(parsing, value);
	}
	return true;
}

static bool parse_from(const struct parsing *parsing, struct str text)
{
	add_argument(parsing, take_plain(&text));
	if (!text.len)
		return true;
	struct str as = take_plain(&text);
	const char *name = lowercase(parsing->arena, take_plain(&text));

	if (!str_is_nocase(as, "as") || !*name || text.len)
		return fail_form(parsing, "takes an image, and then only AS and a name");
	if (!strchr(LOWERCASE, *name) || !consists_of(name, LOWERCASE DIGITS "-_.")) {
		fail(parsing->err, FAULT_INPUT, "\"%s\" cannot name a stage", name);
		return fail_hint(parsing->err,
				 "start with a letter, and go on with letters, digits, - _ or .");
	}
	add_argument(parsing, str_from(name));
	return true;
}

static bool parse_healthcheck(const struct parsing *parsing, struct str text)
{
	struct instruction *out = parsing->out;
	struct str type = take_plain(&text);

	if (str_is_nocase(type, "none") && !text.len)
		return parse_whole(parsing, str_from("NONE"));
	if (!str_is_nocase(type, "cmd"))
		return fail_form(parsing, "takes CMD and a command, or only NONE");
	add_argument(parsing, str_from("CMD"));
	if (!parse_command(parsing, text))
		return false;
	if (!out->is_json)
		out->args.items[0] = "CMD-SHELL";
	return (text.len && out->args.len > 1) || fail_form(parsing, "has no command");
}

static bool parse_trigger(const struct parsing *parsing, struct str text)
{
	struct str rest = text, word = take_plain(&rest);
	struct instruction trigger;

	if (str_is_nocase(word, "onbuild") || str_is_nocase(word, "from") ||
	    str_is_nocase(word, "maintainer"))
		return fail(parsing->err, FAULT_INPUT, "%.*s cannot follow ONBUILD", STR_ARG(word));
	if (!instruction_parse(parsing->arena, text, parsing->escape, &trigger, parsing->err))
		return false;
	parsing->out->heredocs = trigger.heredocs;
	return parse_whole(parsing, text);
}

/* Unlike an argument, a flag loses its quotes and escapes before it is expanded. */
static struct str take_flag(const struct parsing *parsing, struct str *rest)
{
	AUTO(buf) flag = { 0 };
	char quote = 0;
	size_t at = 0;

	while (at < rest->len && (quote || !strchr(SPACES, rest->ptr[at]))) {
		char byte = rest->ptr[at++];

		if (quote ? byte == quote : byte == '"' || byte == '\'')
			quote = quote ? 0 : byte;
		else if (byte != parsing->escape)
			buf_putc(&flag, byte);
		else if (at < rest->len)
			buf_putc(&flag, rest->ptr[at++]);
	}
	*rest = str_skip(*rest, at);
	str_take(rest, SPACES);
	return buf_keep(parsing->arena, &flag);
}

/* @kind is what follows the flag's name in the grammar. */
static bool find_flag(const struct parsing *parsing, const char *name, struct str *kind)
{
	const struct grammar *grammar = &grammars[parsing->out->keyword];
	struct str rest = str_from(grammar->flags);
	struct strings known = { 0 };

	while (str_next_word(&rest, kind)) {
		struct str candidate = str_take_until(kind, "=*");

		if (str_is(candidate, name))
			return true;
		strings_pushf(parsing->arena, &known, "--%.*s", STR_ARG(candidate));
	}
	fail(parsing->err, FAULT_INPUT, "%s has no flag --%s", grammar->name, name);
	if (known.len)
		error_set_hint(parsing->err, "it has %s",
			       strings_join(parsing->arena, &known, ", "));
	return false;
}

static bool add_flag(const struct parsing *parsing, struct str flag)
{
	struct strings *flags = &parsing->out->flags;
	struct str key, written, kind;
	bool has_value = str_cut(flag, '=', &key, &written);
	const char *name = str_dup(parsing->arena, key), *value = str_dup(parsing->arena, written);

	if (!find_flag(parsing, name, &kind))
		return false;
	if (pairs_get(flags, name) && !str_is(kind, "*"))
		return fail(parsing->err, FAULT_INPUT, "--%s is given twice", name);
	if (flags->len == MAX_FLAGS)
		return fail(parsing->err, FAULT_INPUT, "there are more than %d flags", MAX_FLAGS);
	if (kind.len && !has_value)
		return fail(parsing->err, FAULT_INPUT, "--%s needs a value, as --%s=VALUE", name,
			    name);
	if (!kind.len) {
		value = has_value ? lowercase(parsing->arena, written) : "true";
		if (!streq(value, "true") && !streq(value, "false"))
			return fail(parsing->err, FAULT_INPUT, "--%s is either true or false",
				    name);
	}
	strings_pushf(parsing->arena, flags, "%s=%s", name, value);
	return true;
}

static bool take_flags(const struct parsing *parsing, struct str *rest)
{
	while (str_eat_prefix(rest, "--")) {
		struct str flag = take_flag(parsing, rest);

		if (!flag.len)
			break;
		if (!add_flag(parsing, flag))
			return false;
	}
	return true;
}

static bool find_keyword(const struct parsing *parsing, struct str word)
{
	struct strings known = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(grammars); i++) {
		parsing->out->keyword = i;
		if (str_is_nocase(word, grammars[i].name))
			return true;
	}
	for (size_t i = 0; i < ARRAY_LEN(grammars); i++)
		strings_push(parsing->arena, &known, grammars[i].name);
	const char *typed = str_dup(parsing->arena, word),
		   *near = suggest(parsing->arena, typed, &known);

	fail(parsing->err, FAULT_INPUT, "\"%.80s\" is not an instruction", typed);
	if (near)
		return fail_hint(parsing->err, "did you mean %s?", near);
	return fail_hint(parsing->err, "if it goes on from the line before, end that line with %c",
			 parsing->escape);
}

bool instruction_parse(struct arena *arena, struct str text, char escape, struct instruction *out,
		       struct error *err)
{
	const struct parsing parsing = { .arena = arena, .escape = escape, .out = out, .err = err };
	struct str rest = str_trim(text);

	*out = (struct instruction){ 0 };
	if (!find_keyword(&parsing, take_plain(&rest)))
		return false;
	const struct grammar *grammar = &grammars[out->keyword];

	out->text =
		arena_printf(arena, "%s%s%.*s", grammar->name, rest.len ? " " : "", STR_ARG(rest));
	if (!take_flags(&parsing, &rest))
		return false;

	if ((rest.len || !grammar->example) && !grammar->parse(&parsing, rest))
		return false;
	if (!out->args.len && grammar->example)
		return fail_form(&parsing, "needs an argument");
	if (!out->is_json && (out->keyword == KEYWORD_RUN || grammar->parse == parse_copy))
		out->heredocs = heredocs_find(arena, rest);
	return true;
}

const char *instruction_flag(const struct instruction *instruction, const char *name)
{
	const char *value = pairs_get(&instruction->flags, name);

	return streq(value, "") ? NULL : value;
}

bool instruction_switch(const struct instruction *instruction, const char *name, bool otherwise)
{
	const char *value = instruction_flag(instruction, name);

	return value ? streq(value, "true") : otherwise;
}

struct strings instruction_flags(struct arena *arena, const struct instruction *instruction,
				 const char *name)
{
	struct strings values = { 0 };

	vec_each (flag, &instruction->flags) {
		const char *value = pairs_get(&STRINGS(*flag), name);

		if (value)
			strings_push(arena, &values, value);
	}
	return values;
}
