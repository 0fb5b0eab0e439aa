/* docs/reference/packages.md lists the rows of the table. */
#include "builder/inputs/apt/install/generated.h"

#include "base/text/pattern_table.h"
#include "builder/inputs/apt/install/postgresql.h"
#include "oci/tree/content.h"

#include <ctype.h>
#include <sys/stat.h>

#define MAX_REWRITTEN_SIZE (64 * MIB)

/* The first page of a Berkeley DB file. */
#define BERKELEY_MAGIC_AT 12
#define BERKELEY_BTREE "\x62\x31\x05"
#define BERKELEY_HASH "\x61\x15\x06"
#define BERKELEY_FLAGS_AT 26 /* with one for a checksum */
#define BERKELEY_ID_AT 52
#define BERKELEY_ID_SIZE 20
#define BERKELEY_LEAST_PAGE 512
#define NIS_TIME_KEY "\x01YP_LAST_MODIFIED"

/* Changes @content, which starts as the file's own. */
typedef void rewriter(struct arena *arena, const char *path, struct str *content);

/* Its id is an inode number and a time. It must only differ from those of the other files. */
static void name_berkeley_db(struct arena *arena, const char *path, struct str *content)
{
	const struct digest id = digest_of(str_from(path));

	if (content->len < BERKELEY_ID_AT + BERKELEY_ID_SIZE || content->ptr[BERKELEY_FLAGS_AT])
		return;
	const char *magic = content->ptr + BERKELEY_MAGIC_AT;

	if (memcmp(magic, BERKELEY_BTREE, sizeof(uint32_t)) != 0 &&
	    memcmp(magic, BERKELEY_HASH, sizeof(uint32_t)) != 0)
		return;
	char *copy = memcpy(arena_alloc(arena, content->len), content->ptr, content->len);

	/* The unused part of a later page may hold a copy of the first. */
	for (size_t at = BERKELEY_ID_AT; at + BERKELEY_ID_SIZE <= content->len;
	     at += BERKELEY_LEAST_PAGE)
		if (memcmp(copy + at, content->ptr + BERKELEY_ID_AT, BERKELEY_ID_SIZE) == 0)
			memcpy(copy + at, id.bytes, BERKELEY_ID_SIZE);
	content->ptr = copy;
	/* Postfix adds an entry for NIS. A value lies just before its key. */
	char *key = memmem(copy, content->len, NIS_TIME_KEY, strlen(NIS_TIME_KEY));

	for (char *at = key ? key - 1 : copy; at > copy && isdigit((unsigned char)*at); at--)
		*at = '0';
}

/* git-lfs writes its four settings in the order of a Go map. */
static void sort_lfs_filter(struct arena *arena, const char *path UNUSED, struct str *content)
{
	static const char heading[] = "[filter \"lfs\"]\n";
	const char *found = strstr(content->ptr, heading);
	struct strings lines = { 0 };
	struct str line;

	if (!found)
		return;
	const struct str before = { content->ptr, found + strlen(heading) - content->ptr };
	struct str rest = str_skip(*content, before.len);

	while (rest.len && *rest.ptr == '\t' && str_cut(rest, '\n', &line, &rest))
		strings_pushf(arena, &lines, "%.*s\n", STR_ARG(line));
	strings_sort_unique(&lines);
	*content = str_from(arena_printf(arena, "%.*s%s%.*s", STR_ARG(before),
					 strings_join(arena, &lines, ""), STR_ARG(rest)));
}

/* The snakeoil key is removed, and the server would not start without it. */
static void turn_off_snakeoil(struct arena *arena, const char *path UNUSED, struct str *content)
{
	static const char setting[] = "\nssl = on";
	const char *found = strstr(content->ptr, setting);

	if (found && str_contains(*content, "\nssl_key_file = '/etc/ssl/private/ssl-cert-snakeoil"))
		*content = str_from(arena_printf(arena, "%.*s\nssl = off%s",
						 (int)(found - content->ptr), content->ptr,
						 found + strlen(setting)));
}

static void undate_ddclient(struct arena *arena, const char *path UNUSED, struct str *content)
{
	const char *found = strstr(content->ptr, "# generated from debconf on ");
	const char *date = found ? strstr(found, " on ") : NULL;

	if (date)
		*content = str_from(arena_printf(arena, "%.*s%s", (int)(date - content->ptr),
						 content->ptr, date + strcspn(date, "\n")));
}

static const struct kind {
	const char *pattern;
	rewriter *rewrite; /* NULL removes the file */
} kinds[] = {
	/* Secrets, which every container would otherwise share. */
	{ "/etc/munge/munge.key", NULL },
	{ "/etc/postgresql/*/*/postgresql.conf", turn_off_snakeoil },
	/* The clock. */
	{ "/etc/default/ddclient", undate_ddclient },
	{ "/etc/**/*.db", name_berkeley_db },
	{ "/var/lib/texmf/web2c/**/*.log", NULL },
	{ "/var/lib/texmf/web2c/tex/*.fmt", NULL },
	/* Hash order. Lua seeds its tables with the clock, and TeX makes a missing format itself.
	 */
	{ "/var/lib/texmf/web2c/lua*/*.fmt", NULL },
	/* Before 3.11 Python writes sets unsorted, and its own package ignores PYTHONHASHSEED. */
	{ "/usr/lib/python3*/**/*.cpython-3?.pyc", NULL },
	{ "/usr/lib/python3*/**/*.cpython-310.pyc", NULL },
	{ "/etc/gitconfig", sort_lfs_filter },
	{ "/root/.gitconfig", sort_lfs_filter },
};

static bool apply_kind(struct image_state *state, const struct tree_entry *file,
		       const struct kind *kind, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str old, new;

	if (!kind->rewrite) {
		tree_remove(state->tree, file->path);
		return true;
	}
	if (file->content.size > MAX_REWRITTEN_SIZE)
		return true;
	if (!content_read(&scratch, state->ctx->store, file, &old, err))
		return false;
	new = old;
	kind->rewrite(&scratch, file->path, &new);
	return str_eq(old, new) || tree_write_file(state->tree, state->ctx->store, file->path, 0644,
						   file->origin, new, err);
}

bool generated_settle(struct image_state *state, const struct tree_entry *file, struct error *err)
{
	struct str folder = str_from(file->path);
	AUTO(arena) scratch = { 0 };

	if (!state->format->settles_generated_files || !S_ISREG(file->mode))
		return true;
	const bool is_cluster = str_eat_suffix(&folder, POSTGRESQL_CONTROL);
	const struct kind *kind = pattern_table_find(kinds, file->path);

	if (!(is_cluster || kind) || !tree_find(state->tree, file->path)) /* gone with its folder */
		return true;
	return is_cluster ? postgresql_settle(state, str_dup(&scratch, folder), err)
			  : apply_kind(state, file, kind, err);
}
