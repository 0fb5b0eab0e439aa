#include "builder/inputs/python/install/record.h"

#include "base/memory/map.h"
#include "base/text/encoding.h"
#include "base/text/path.h"

#include <ctype.h>
#include <inttypes.h>

#define MAX_RESPELLED 1000 /* each is sought among all the accented rows */

struct rows {
	struct map hashes; /* by path; erased once the file is found */
	struct strings accented;
};

/* CSV: a field in quotes may hold commas, and doubles its own quotes. */
static const char *take_field(struct arena *arena, struct str *line)
{
	AUTO(buf) field = { 0 };

	while (str_eat_prefix(line, "\"")) {
		buf_put_str(&field, str_take_until(line, "\""));
		str_eat_prefix(line, "\"");
		if (line->len && *line->ptr == '"')
			buf_putc(&field, '"');
	}
	buf_put_str(&field, str_take_until(line, ","));
	str_eat_prefix(line, ",");
	return buf_keep(arena, &field).ptr;
}

static bool is_ascii(const char *text)
{
	while (*text && isascii(*text))
		text++;
	return !*text;
}

static struct rows read_rows(struct arena *arena, struct str text)
{
	AUTO(error) ignored = { 0 };
	struct rows rows = { 0 };
	const char *path;

	for (struct str line; str_next_line(&text, &line);) {
		if (!path_normalize(arena, take_field(arena, &line), &path, &ignored))
			continue;
		map_put(arena, &rows.hashes, path, take_field(arena, &line));
		if (!is_ascii(path))
			strings_push(arena, &rows.accented, path);
	}
	return rows;
}

static bool check_file(struct arena *arena, const struct store *store,
		       const struct tree_entry *file, const char *listed, struct error *err)
{
	struct str hash = str_from(listed), expected;
	struct str found = { (const char *)file->content.digest.bytes, sizeof(struct digest) };

	if (!str_eat_prefix(&hash, "sha256=")) {
		AUTO(hasher) hasher = { str_eat_prefix(&hash, "sha384=") ? HASH_SHA384
									 : HASH_SHA512 };

		if (hasher.kind == HASH_SHA512 && !str_eat_prefix(&hash, "sha512="))
			return fail(err, FAULT_REJECTED, "RECORD has no SHA-2 hash for %s",
				    file->path + 1);
		if (!content_stream(store, file, hasher_sink(&hasher), err))
			return false;
		found = hasher_finish_raw(arena, &hasher);
	}
	/* Some build tools have written hex where base64 belongs. */
	if ((base64_decode(arena, hash, &expected) && str_eq(expected, found)) ||
	    str_is(hash, hex_encode(arena, found)))
		return true;
	return fail(err, FAULT_REJECTED, "%s does not have the hash that RECORD gives",
		    file->path + 1);
}

static bool is_record_or_signature(const struct tree_entry *record, const char *path)
{
	struct str rest = str_from(path);

	return str_eat_prefix(&rest, record->path) &&
	       (!rest.len || str_is(rest, ".jws") || str_is(rest, ".p7s"));
}

/* Gives @file the name of an unclaimed row that has its hash, if both names go beyond ASCII. */
static bool respell(struct arena *arena, const struct store *store, struct rows *rows,
		    const struct tree_entry **file)
{
	AUTO(error) ignored = { 0 };

	vec_each (path, &rows->accented) {
		const char *listed = map_get(&rows->hashes, *path);
		AUTO(arena) scratch = { 0 };

		if (is_ascii((*file)->path) || !listed ||
		    !check_file(&scratch, store, *file, listed, &ignored))
			continue;
		struct tree_entry *renamed = arena_copy(arena, *file, sizeof(**file));

		renamed->path = *path;
		*file = renamed;
		map_put(arena, &rows->hashes, *path, NULL);
		return true;
	}
	return false;
}

bool record_check(struct arena *arena, const struct store *store, const struct tree_entry *record,
		  struct entries *files, const char **irregularity, struct error *err)
{
	VEC(const struct tree_entry **) unlisted = { 0 };
	struct strings findings = { 0 };
	struct str text;

	if (!content_read(arena, store, record, &text, err))
		return false;
	struct rows rows = read_rows(arena, text);

	vec_each (file, files) {
		const char *listed = map_get(&rows.hashes, (*file)->path);

		if (is_record_or_signature(record, (*file)->path))
			continue;
		if (!listed) {
			vec_push(arena, &unlisted, file);
			continue;
		}
		map_put(arena, &rows.hashes, (*file)->path, NULL);
		if (check_file(arena, store, *file, listed, err))
			continue;
		if (err->fault != FAULT_REJECTED)
			return false;
		strings_push(arena, &findings, arena_strdup(arena, err->message));
		error_release(err);
	}
	vec_each (file, &unlisted)
		if (unlisted.len > MAX_RESPELLED || !respell(arena, store, &rows, *file))
			strings_pushf(arena, &findings, "RECORD does not list %s",
				      (**file)->path + 1);
	if (findings.len > 1)
		*irregularity = arena_printf(arena, "%s, and it is wrong about %zu more",
					     findings.items[0], findings.len - 1);
	else
		*irregularity = findings.len ? findings.items[0] : NULL;
	return true;
}

static const char *path_field(struct arena *arena, const char *folder, const char *path)
{
	AUTO(buf) field = { 0 };
	const char *quote = strpbrk(path, ",\"") ? "\"" : "";

	buf_puts(&field, quote);
	for (; !path_is_within(path, folder); folder = path_parent(arena, folder))
		buf_puts(&field, "../");
	for (path += strlen(folder) + 1; *path; path++)
		buf_append(&field, *path == '"' ? "\"\"" : path, *path == '"' ? 2 : 1);
	buf_puts(&field, quote);
	return buf_keep(arena, &field).ptr;
}

static const char *hash_field(struct arena *arena, const struct digest *digest)
{
	char *text = base64_encode(arena, (struct str){ (const char *)digest, sizeof(*digest) });

	for (char *letter = text; *letter; letter++)
		if (*letter == '+' || *letter == '/')
			*letter = *letter == '+' ? '-' : '_';
	text[strcspn(text, "=")] = '\0';
	return text;
}

struct str record_format(struct arena *arena, const char *site_packages, const char *path,
			 const struct entries *files)
{
	AUTO(arena) scratch = { 0 };
	struct strings lines = { 0 };

	strings_pushf(&scratch, &lines, "%s,,\n", path_field(&scratch, site_packages, path));
	vec_each (file, files)
		strings_pushf(&scratch, &lines, "%s,sha256=%s,%" PRIu64 "\n",
			      path_field(&scratch, site_packages, (*file)->path),
			      hash_field(&scratch, &(*file)->content.digest),
			      (*file)->content.size);
	strings_sort_unique(&lines);
	return str_from(strings_join(arena, &lines, ""));
}

struct strings record_paths(struct arena *arena, const char *site_packages, struct str text)
{
	struct strings paths = { 0 };

	for (struct str line; str_next_line(&text, &line);)
		strings_push(arena, &paths,
			     path_tidy(arena,
				       path_join(arena, site_packages, take_field(arena, &line))));
	return paths;
}
