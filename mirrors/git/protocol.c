#include "mirrors/git/protocol.h"

#include "mirrors/git/git.h"

#define LENGTH_DIGITS 4
#define MAX_BAND_DATA 65515
#define MAX_REF_NAME 4096
#define NO_ID "0000000000000000000000000000000000000000"
#define CAPABILITIES                                                                \
	"multi_ack multi_ack_detailed side-band-64k ofs-delta shallow no-progress " \
	"include-tag allow-tip-sha1-in-want allow-reachable-sha1-in-want"

bool pkt_next(struct str *rest, struct str *packet)
{
	uint64_t len;

	if (rest->len < LENGTH_DIGITS ||
	    !str_to_uint((struct str){ rest->ptr, LENGTH_DIGITS }, 16, &len))
		return false;
	len = len ?: LENGTH_DIGITS;
	if (len < LENGTH_DIGITS || len > rest->len)
		return false;
	*packet = (struct str){ rest->ptr + LENGTH_DIGITS, len - LENGTH_DIGITS };
	*rest = str_skip(*rest, len);
	return true;
}

void pkt_printf(struct buf *out, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	va_start(args, fmt);
	const char *text = arena_vprintf(&scratch, fmt, args);

	va_end(args);
	buf_printf(out, "%04zx%s", strlen(text) + LENGTH_DIGITS, text);
}

void pkt_put_band(struct buf *out, struct str bytes)
{
	while (bytes.len) {
		size_t len = bytes.len < MAX_BAND_DATA ? bytes.len : MAX_BAND_DATA;

		buf_printf(out, "%04zx\1", len + LENGTH_DIGITS + 1);
		buf_append(out, bytes.ptr, len);
		bytes = str_skip(bytes, len);
	}
}

static bool take_id(struct arena *arena, struct str *line, const char **out, struct error *err)
{
	struct str word = { 0 };

	str_next_word(line, &word);
	*out = str_dup(arena, word);
	return git_is_commit_id(*out) ||
	       fail(err, FAULT_INPUT, "expected a SHA-1 object id; SHA-256 is not supported");
}

bool git_refs_parse(struct arena *arena, struct str text, struct git_refs *out, struct error *err)
{
	*out = (struct git_refs){ 0 };
	for (struct str packet, line, capabilities, word; pkt_next(&text, &packet);) {
		struct git_ref ref;

		str_cut(packet, '\0', &line, &capabilities);
		if (!line.len || *line.ptr == '#' || str_eat_prefix(&line, "version ") ||
		    str_eat_prefix(&line, "shallow "))
			continue;
		if (!take_id(arena, &line, &ref.id, err))
			return false;
		if (!str_next_word(&line, &word) || word.len > MAX_REF_NAME)
			return fail(err, FAULT_INPUT, "a ref's name is missing or too long");
		ref.name = str_dup(arena, word);
		if (!streq(ref.id, NO_ID))
			vec_push(arena, out, ref);
		while (str_next_word(&capabilities, &word))
			if (str_eat_prefix(&word, "symref=HEAD:") && word.len <= MAX_REF_NAME)
				out->head = str_dup(arena, word);
	}
	return !text.len || fail(err, FAULT_INPUT, "the list of refs is malformed");
}

struct str git_refs_format(struct arena *arena, const struct git_refs *refs)
{
	const struct git_ref none = { .id = NO_ID, .name = "capabilities^{}" };
	const struct git_ref *first = refs->len ? refs->items : &none;
	const char *line = arena_printf(arena, "%s %s", first->id, first->name);
	const char *abilities = arena_printf(arena, CAPABILITIES "%s%s\n",
					     refs->head ? " symref=HEAD:" : "", refs->head ?: "");
	AUTO(buf) text = { 0 };

	pkt_printf(&text, "# service=git-upload-pack\n");
	buf_printf(&text, PKT_FLUSH "%04zx%s", LENGTH_DIGITS + strlen(line) + 1 + strlen(abilities),
		   line);
	buf_putc(&text, '\0');
	buf_puts(&text, abilities);
	for (size_t i = 1; i < refs->len; i++)
		pkt_printf(&text, "%s %s\n", refs->items[i].id, refs->items[i].name);
	buf_puts(&text, PKT_FLUSH);
	return buf_keep(arena, &text);
}

static bool parse_line(struct arena *arena, struct str line, struct git_request *out,
		       struct error *err)
{
	bool is_want = str_eat_prefix(&line, "want ");
	const char *id;

	if (is_want || str_eat_prefix(&line, "shallow ")) {
		if (!take_id(arena, &line, &id, err))
			return false;
		strings_push(arena, is_want ? &out->wants : &out->shallow, id);
		out->wants_tags |= str_contains(line, "include-tag");
		out->has_bands |= str_contains(line, "side-band-64k");
		return true;
	}
	if (str_eat_prefix(&line, "deepen "))
		return (str_to_uint(line, 10, &out->depth) && out->depth <= INT32_MAX) ||
		       fail(err, FAULT_INPUT, "the depth of a git fetch is malformed");
	if (str_eat_prefix(&line, "have "))
		out->has_haves = true;
	else if (str_is(line, "done"))
		out->is_done = true;
	else if (line.len)
		return fail(err, FAULT_INPUT, "a git fetch may be limited only by --depth");
	return true;
}

bool git_request_parse(struct arena *arena, struct str text, struct git_request *out,
		       struct error *err)
{
	*out = (struct git_request){ 0 };
	for (struct str packet; pkt_next(&text, &packet);)
		if (!parse_line(arena, str_trim(packet), out, err))
			return false;
	strings_sort_unique(&out->wants);
	strings_sort_unique(&out->shallow);
	return !text.len || fail(err, FAULT_INPUT, "a git fetch is malformed");
}
