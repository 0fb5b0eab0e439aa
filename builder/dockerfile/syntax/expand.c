#include "builder/dockerfile/syntax/expand.h"

#include "base/text/pairs.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "builder/dockerfile/syntax/glob.h"

struct scanner {
	struct expander *expander;
	struct str rest;
	char escape;
	bool has_quotes;
	bool keeps_escapes; /* within a pattern, which reads them itself */
	unsigned depth;
	struct error *err;
};

/* Making a byte costs one; so does comparing a byte of a value with one of a pattern. */
static bool spend(struct scanner *scanner, uint64_t cost)
{
	scanner->expander->spent += cost;
	return scanner->expander->spent <= EXPAND_MAX_SIZE ||
	       fail(scanner->err, FAULT_INPUT, "variables expand to more than the limit of %s",
		    size_format(EXPAND_MAX_SIZE).text);
}

static bool put(struct scanner *scanner, struct buf *out, struct str text)
{
	if (!spend(scanner, text.len))
		return false;
	buf_put_str(out, text);
	return true;
}

/* NUL at the end. */
static char peek(const struct scanner *scanner)
{
	return scanner->rest.len ? *scanner->rest.ptr : '\0';
}

static char next(struct scanner *scanner)
{
	char byte = peek(scanner);

	scanner->rest = str_skip(scanner->rest, 1);
	return byte;
}

static bool eat(struct scanner *scanner, char byte)
{
	return peek(scanner) == byte && next(scanner);
}

static bool fail_unclosed(const struct scanner *scanner, char closer)
{
	fail(scanner->err, FAULT_INPUT, "the closing %c is missing", closer);
	return fail_hint(scanner->err, "write a plain quote or $ with a %c before it",
			 scanner->escape);
}

/* Names may have letters of any script; the blocks left out here are symbols and punctuation. */
static size_t letter_len(struct str text)
{
	struct str rest = text;
	size_t len = utf8_sequence_len(text);

	if (len == 1)
		return strchr(LETTERS DIGITS "_", *text.ptr) != NULL;
	if (len == 4 || str_eat_prefix(&rest, "\xc2") || str_eat_prefix(&rest, "\xe2") ||
	    str_eat_prefix(&rest, "\xe3\x80"))
		return 0;
	return len;
}

static const char *take_name(struct scanner *scanner)
{
	struct str name = str_take(&scanner->rest, DIGITS);

	if (!name.len) {
		name.ptr = scanner->rest.ptr;
		if (peek(scanner) && strchr("@*#?-$!", peek(scanner)))
			name.len = 1;
		else
			for (size_t len; (len = letter_len(str_skip(scanner->rest, name.len)));)
				name.len += len;
		scanner->rest = str_skip(scanner->rest, name.len);
	}
	return str_dup(scanner->expander->arena, name);
}

static bool scan_until(struct scanner *scanner, char closer, struct buf *out);

/* The text after a modifier, expanded whether or not it is then used. */
static bool scan_operand(struct scanner *scanner, char closer, bool keeps_escapes, struct buf *out)
{
	struct scanner inner = *scanner;

	inner.keeps_escapes = keeps_escapes;
	if (++inner.depth > EXPAND_MAX_DEPTH)
		return fail(scanner->err, FAULT_INPUT, "variables are nested more than %d deep",
			    EXPAND_MAX_DEPTH);
	if (!scan_until(&inner, closer, out))
		return false;
	scanner->rest = inner.rest;
	return true;
}

/* Reads a pattern up to @closer, and yields its matches in @value. */
static bool scan_matches(struct scanner *scanner, struct arena *scratch, char closer,
			 struct str value, enum glob_end end, const size_t **ends)
{
	AUTO(buf) pattern = { 0 };
	struct glob glob;

	if (!scan_operand(scanner, closer, true, &pattern) ||
	    !glob_compile(scratch, buf_str(&pattern).ptr, GLOB_VARIABLE, &glob, scanner->err) ||
	    !spend(scanner, value.len * (pattern.len + sizeof(size_t))))
		return false;
	*ends = glob_search(scratch, &glob, value, end);
	return true;
}

static bool remove_prefix(struct scanner *scanner, struct str value, struct buf *out)
{
	enum glob_end end = eat(scanner, '#') ? GLOB_LONGEST : GLOB_SHORTEST;
	AUTO(arena) scratch = { 0 };
	const size_t *ends;

	return scan_matches(scanner, &scratch, '}', value, end, &ends) &&
	       put(scanner, out, str_skip(value, *ends == GLOB_NO_MATCH ? 0 : *ends));
}

static bool remove_suffix(struct scanner *scanner, struct str value, struct buf *out)
{
	bool longest = eat(scanner, '%');
	AUTO(arena) scratch = { 0 };
	struct str kept = value;
	const size_t *ends;

	if (!scan_matches(scanner, &scratch, '}', value, GLOB_AT_END, &ends))
		return false;
	for (size_t at = 0; at <= value.len; at++) {
		if (ends[at] == GLOB_NO_MATCH)
			continue;
		kept.len = at;
		if (longest)
			break;
	}
	return put(scanner, out, kept);
}

static bool replace(struct scanner *scanner, struct str value, struct buf *out)
{
	bool all = eat(scanner, '/');
	AUTO(buf) replacement = { 0 };
	AUTO(arena) scratch = { 0 };
	const size_t *ends;
	size_t done = 0;

	if (!scan_matches(scanner, &scratch, '/', value, GLOB_LONGEST, &ends) ||
	    !scan_operand(scanner, '}', true, &replacement))
		return false;
	for (size_t at = 0; at <= value.len; at++) {
		/* An empty match right after another match does not count. */
		if (at < done || ends[at] == GLOB_NO_MATCH || (at && ends[at] == done))
			continue;
		if (!put(scanner, out, (struct str){ value.ptr + done, at - done }) ||
		    !put(scanner, out, buf_str(&replacement)))
			return false;
		done = ends[at];
		if (!all)
			break;
	}
	return put(scanner, out, str_skip(value, done));
}

/* The modifiers - + and ?. @value is NULL if it counts as unset. */
static bool choose(struct scanner *scanner, char modifier, const char *name, const char *value,
		   struct buf *out)
{
	AUTO(buf) word = { 0 };

	if (!scan_operand(scanner, '}', false, &word))
		return false;
	if (modifier == '?' && !value) {
		fail(scanner->err, FAULT_INPUT, "%s: %s", name,
		     word.len ? word.data : "it needs a value");
		scanner->err->reason = REASON_UNSET;
		return fail_hint(scanner->err, "declare it with ARG, and give --build-arg %s=VALUE",
				 name);
	}
	if (modifier == '+')
		return !value || put(scanner, out, buf_str(&word));
	return put(scanner, out, value ? str_from(value) : buf_str(&word));
}

/* After "${". */
static bool scan_braces(struct scanner *scanner, struct buf *out)
{
	const char *name = take_name(scanner),
		   *value = pairs_get(scanner->expander->variables, name);
	bool has_colon = eat(scanner, ':');
	char modifier = next(scanner);

	if (!modifier)
		return fail_unclosed(scanner, '}');
	if (!*name)
		return fail(scanner->err, FAULT_INPUT, "\"${\" needs a name after it");
	if (strchr("-+?", modifier))
		return choose(scanner, modifier, name, has_colon && streq(value, "") ? NULL : value,
			      out);
	switch (has_colon ? ':' : modifier) {
	case '}':
		return put(scanner, out, str_from(value));
	case '#':
		return remove_prefix(scanner, str_from(value), out);
	case '%':
		return remove_suffix(scanner, str_from(value), out);
	case '/':
		return replace(scanner, str_from(value ?: ""), out);
	default:
		fail(scanner->err, FAULT_INPUT, "${%s…} has a modifier that Dockerfiles lack",
		     name);
		return fail_hint(scanner->err, "they have :- - :+ + :? ? # ## %% %%%% / and //");
	}
}

/* After "$". */
static bool scan_variable(struct scanner *scanner, struct buf *out)
{
	if (eat(scanner, '{'))
		return scan_braces(scanner, out);
	const char *name = take_name(scanner);

	return put(scanner, out,
		   str_from(*name ? pairs_get(scanner->expander->variables, name) : "$"));
}

static bool scan_single_quotes(struct scanner *scanner, struct buf *out)
{
	buf_put_str(out, str_take_until(&scanner->rest, "'"));
	return next(scanner) || fail_unclosed(scanner, '\'');
}

static bool scan_double_quotes(struct scanner *scanner, struct buf *out)
{
	for (char byte; (byte = next(scanner)) != '"';) {
		char following = peek(scanner);

		if (!byte)
			return fail_unclosed(scanner, '"');
		if (byte == '$') {
			if (!scan_variable(scanner, out))
				return false;
			continue;
		}
		if (byte == scanner->escape && scanner->keeps_escapes)
			buf_putc(out, byte);
		if (byte == scanner->escape &&
		    (following == '"' || following == '$' || following == byte))
			byte = next(scanner);
		buf_putc(out, byte);
	}
	return true;
}

static bool scan_piece(struct scanner *scanner, char byte, struct buf *out)
{
	if (byte == '$')
		return scan_variable(scanner, out);
	if (byte == '\'' && scanner->has_quotes)
		return scan_single_quotes(scanner, out);
	if (byte == '"' && scanner->has_quotes)
		return scan_double_quotes(scanner, out);
	if (byte != scanner->escape || scanner->keeps_escapes)
		buf_putc(out, byte);
	if (byte == scanner->escape && peek(scanner))
		buf_putc(out, next(scanner));
	return true;
}

static bool scan_until(struct scanner *scanner, char closer, struct buf *out)
{
	for (char byte; (byte = next(scanner)) != closer;) {
		if (!byte)
			return fail_unclosed(scanner, closer);
		if (!scan_piece(scanner, byte, out))
			return false;
	}
	return true;
}

static bool expand(struct scanner scanner, const char **out)
{
	AUTO(buf) result = { 0 };

	if (!scan_until(&scanner, '\0', &result))
		return false;
	*out = buf_keep(scanner.expander->arena, &result).ptr;
	return true;
}

bool expand_word(struct expander *expander, const char *word, const char **out, struct error *err)
{
	const struct scanner scanner = { .expander = expander,
					 .rest = str_from(word),
					 .escape = expander->escape,
					 .has_quotes = true,
					 .err = err };

	return expand(scanner, out) || fail_within(err, "in %.80s", word);
}

bool expand_heredoc(struct expander *expander, const char *text, const char **out,
		    struct error *err)
{
	const struct scanner scanner = {
		.expander = expander, .rest = str_from(text), .escape = '\\', .err = err
	};

	if (expand(scanner, out))
		return true;
	error_set_hint(err, "to keep its text as it is, quote its name: <<\"EOF\"");
	return fail_within(err, "in the heredoc");
}
