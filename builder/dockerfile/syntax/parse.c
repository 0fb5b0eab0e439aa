#include "builder/dockerfile/syntax/parse.h"

#include "base/memory/buf.h"
#include "base/text/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	struct arena *arena;
	struct dockerfile *file;
	struct str rest;
	unsigned line;	/* the last one taken */
	unsigned start; /* of what is being read */
};

static void warn(const struct reader *reader, const char *text)
{
	strings_pushf(reader->arena, &reader->file->warnings, "%s:%u: %s", reader->file->path,
		      reader->start, text);
}

/* Text pasted from a web page is often indented with no-break spaces. */
static struct str unindented(struct str line)
{
	do
		str_take(&line, BLANKS "\v\f");
	while (str_eat_prefix(&line, NO_BREAK_SPACE));
	return line;
}

/* Any other image is a program that BuildKit would download, to read the file in its own way. */
static bool check_syntax(struct str image, struct error *err)
{
	if (str_contains(image, "docker/dockerfile"))
		return true;
	fail(err, FAULT_INPUT, "the file asks for another front end: syntax=%.*s", STR_ARG(image));
	return fail_hint(err, "imgbuild reads only docker/dockerfile's syntax; if that is enough, "
			      "remove this line");
}

static bool is_directive(struct arena *arena, struct str line, const char **name, struct str *value)
{
	struct str key;

	line = unindented(line);
	if (!str_eat_prefix(&line, "#") || !str_cut(line, '=', &key, value))
		return false;
	*name = lowercase(arena, str_trim(key));
	*value = str_trim(*value);
	return value->len && strings_contain(&STRINGS("check", "escape", "syntax"), *name);
}

/* They end at the first line that is not one, even a blank line or a comment. */
static bool read_directives(struct reader *reader, struct error *err)
{
	struct str rest = reader->rest, line, value;
	struct strings seen = { 0 };
	const char *name;

	while (str_next_line(&rest, &line) && is_directive(reader->arena, line, &name, &value)) {
		reader->start++;
		if (strings_contain(&seen, name))
			return fail(err, FAULT_INPUT, "the %s directive is given twice", name);
		strings_push(reader->arena, &seen, name);
		if (streq(name, "syntax") && !check_syntax(value, err))
			return false;
		if (!streq(name, "escape"))
			continue;
		if (!str_is(value, "\\") && !str_is(value, "`"))
			return fail(err, FAULT_INPUT, "the escape character is either \\ or `");
		reader->file->escape = *value.ptr;
	}
	return true;
}

/* Removes a final escape character, unless there are two, and says whether it did. */
static bool take_continuation(struct str *line, char escape)
{
	size_t len = line->len;

	while (len && strchr(BLANKS, line->ptr[len - 1]))
		len--;
	if (!len || line->ptr[len - 1] != escape || (len > 1 && line->ptr[len - 2] == escape))
		return false;
	line->len = len - 1;
	return true;
}

/* Joins the lines of the next instruction. False if only blanks and comments are left. */
static bool read_joined(struct reader *reader, struct buf *joined)
{
	bool has_begun = false, has_gap = false;

	for (struct str line; str_next_line(&reader->rest, &line);) {
		struct str bare = unindented(line);

		reader->line++;
		has_gap |= has_begun && !bare.len;
		if (!bare.len || *bare.ptr == '#')
			continue;
		if (!has_begun) {
			reader->start = reader->line;
			line = bare;
		}
		has_begun = take_continuation(&line, reader->file->escape);
		buf_put_str(joined, line);
		if (!has_begun)
			break;
	}
	if (has_gap)
		warn(reader, "this instruction goes on past an empty line");
	return str_trim(buf_str(joined)).len > 0;
}

/* Brackets that are not JSON go to the shell, which is seldom what was meant. */
static bool is_broken_json(const struct instruction *instruction)
{
	enum keyword keyword = instruction->keyword;

	if (instruction->is_json ||
	    (keyword != KEYWORD_RUN && keyword != KEYWORD_CMD && keyword != KEYWORD_ENTRYPOINT))
		return false;
	return starts_with(instruction->args.items[0], "['") ||
	       starts_with(instruction->args.items[0], "[\"");
}

/* @body starts after the line @number. */
static bool fail_endless(const struct heredoc *heredoc, struct str body, unsigned number,
			 struct error *err)
{
	fail(err, FAULT_INPUT, "the heredoc %s has no end", heredoc->name);
	for (struct str line; str_next_line(&body, &line); number++)
		if (str_is(str_trim(line), heredoc->name))
			return fail_hint(err, "remove the blanks around %s on line %u",
					 heredoc->name, number + 1);
	return fail_hint(err, "end it with a line that holds only %s", heredoc->name);
}

static bool read_instruction(struct reader *reader, struct str joined, struct instruction *out,
			     struct error *err)
{
	if (!instruction_parse(reader->arena, joined, reader->file->escape, out, err))
		return str_contains(joined, NO_BREAK_SPACE) &&
		       fail_hint(err, "it has a no-break space; type a plain one there");
	out->line = reader->start;
	vec_each (heredoc, &out->heredocs) {
		const struct reader before = *reader;

		if (!heredoc_read(reader->arena, heredoc, &reader->rest, &reader->line))
			return fail_endless(heredoc, before.rest, before.line, err);
	}
	if (is_broken_json(out))
		warn(reader,
		     "these brackets are not a JSON array, so a shell gets them as they are");
	return true;
}

static bool add_stage(struct reader *reader, const struct instruction *from, struct error *err)
{
	struct dockerfile_stage stage = { .from = *from,
					  .name = from->args.len > 1 ? from->args.items[1] : NULL };

	if (reader->file->stages.len == DOCKERFILE_MAX_STAGES)
		return fail(err, FAULT_INPUT, "there are more than %d stages",
			    DOCKERFILE_MAX_STAGES);
	vec_each (earlier, &reader->file->stages) {
		if (stage.name && streq(earlier->name, stage.name)) {
			warn(reader, "an earlier stage has the same name");
			break;
		}
	}
	vec_push(reader->arena, &reader->file->stages, stage);
	return true;
}

static bool add_instruction(struct reader *reader, const struct instruction *instruction,
			    struct error *err)
{
	struct dockerfile *file = reader->file;

	if (instruction->keyword == KEYWORD_FROM)
		return add_stage(reader, instruction, err);
	if (!file->stages.len && instruction->keyword != KEYWORD_ARG) {
		fail(err, FAULT_INPUT, "%s comes before the first FROM, as only ARG may",
		     keyword_name(instruction->keyword));
		return fail_hint(err, "move it below a FROM line");
	}
	vec_push(reader->arena,
		 file->stages.len ? &file->stages.items[file->stages.len - 1].body : &file->args,
		 *instruction);
	return true;
}

static bool read_instructions(struct reader *reader, struct error *err)
{
	for (size_t count = 0;; count++) {
		struct instruction instruction;
		AUTO(buf) joined = { 0 };

		if (!read_joined(reader, &joined) && !reader->rest.len)
			return true;
		if (count == DOCKERFILE_MAX_INSTRUCTIONS)
			return fail(err, FAULT_INPUT, "there are more than %d instructions",
				    DOCKERFILE_MAX_INSTRUCTIONS);
		if (!read_instruction(reader, buf_str(&joined), &instruction, err) ||
		    !add_instruction(reader, &instruction, err))
			return false;
	}
}

bool dockerfile_parse(struct arena *arena, const char *path, struct str text,
		      struct dockerfile *out, struct error *err)
{
	struct reader reader = { .arena = arena,
				 .file = out,
				 .rest = text_with_line_feeds(arena, text) };

	*out = (struct dockerfile){ .path = path, .escape = '\\' };
	if (!read_directives(&reader, err) || !read_instructions(&reader, err))
		return fail_within(err, "%s:%u", path, reader.start);
	if (out->stages.len)
		return true;
	fail(err, FAULT_INPUT, "%s has no FROM", path);
	return fail_hint(err, "start it with FROM and an image, or FROM scratch");
}

bool dockerfile_parse_trigger(struct arena *arena, const char *text, struct instruction *out,
			      struct error *err)
{
	struct dockerfile file = { .path = "ONBUILD", .escape = '\\' };
	struct reader reader = { .arena = arena, .file = &file, .rest = str_from(text) };
	AUTO(buf) joined = { 0 };
	AUTO(buf) more = { 0 };

	read_joined(&reader, &joined);
	if (!read_instruction(&reader, buf_str(&joined), out, err))
		return false;
	if (read_joined(&reader, &more) || out->keyword == KEYWORD_FROM ||
	    out->keyword == KEYWORD_ONBUILD)
		return fail(err, FAULT_INPUT, "a trigger is one instruction, not FROM or ONBUILD");
	return true;
}
