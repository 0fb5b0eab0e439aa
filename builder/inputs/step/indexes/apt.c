#include "base/text/path.h"
#include "builder/inputs/step/indexes/formats.h"
#include "sbom/metadata/deb822.h"

#include <inttypes.h>

static bool has_any(const struct index *index, const struct map *set, struct str list)
{
	for (struct str word; str_next_word(&list, &word);) {
		str_eat_suffix(&word, ",");
		if (map_get(set, path_name(str_dup(index->arena, word))))
			return true;
	}
	return false;
}

/* A package that a command names may be looked at, removed or built, and never downloaded. */
static bool is_needed(const struct index *index, struct str stanza)
{
	const struct taken *taken = index->taken;

	for (struct str name, value; deb822_next_field(&stanza, &name, &value);) {
		if ((str_is_nocase(name, "Package") || str_is_nocase(name, "Binary")) &&
		    has_any(index, &taken->words, value))
			return true;
		if ((str_is_nocase(name, "Filename") || str_is_nocase(name, "Checksums-Sha256")) &&
		    has_any(index, &taken->files, value))
			return true;
	}
	return false;
}

bool cut_apt_packages(const struct index *index, struct buf *out)
{
	for (struct str rest = index->text, stanza; deb822_next_stanza(&rest, &stanza);)
		if (is_needed(index, stanza)) {
			buf_put_str(out, str_trim(stanza));
			buf_puts(out, "\n\n");
		}
	return true;
}

/* Its fields, inside the signature if it has one. */
static struct str release_stanza(struct str text)
{
	struct str stanza = { 0 }, line;

	if (str_eat_prefix(&text, "-----BEGIN PGP SIGNED MESSAGE-----"))
		deb822_next_stanza(&text, &stanza);
	for (struct str rest = text; str_next_line(&rest, &line);)
		if (str_is(line, "-----BEGIN PGP SIGNATURE-----"))
			text.len = line.ptr - text.ptr;
	deb822_next_stanza(&text, &stanza);
	return stanza;
}

/* "main/binary-amd64/Packages" for that file in any compression; NULL for other kinds. */
static const char *list_name(struct arena *arena, const char *path)
{
	const char *name = path_name(path);
	struct str plain = { name, strcspn(name, ".") };

	if (!str_is(plain, "Packages") && !str_is(plain, "Sources"))
		return NULL;
	return arena_copy(arena, path, name - path + plain.len);
}

static const struct answer *find_list(const struct taken *taken, const char *folder,
				      const char *path, const char *algorithm, struct str hash)
{
	AUTO(arena) scratch = { 0 };
	const char *by_hash =
		arena_printf(&scratch, "%s%.*sby-hash/%s/%.*s", folder,
			     (int)(path_name(path) - path), path, algorithm, STR_ARG(hash));

	return map_get(&taken->by_url, by_hash)
		       ?: map_get(&taken->by_url, arena_printf(&scratch, "%s%s", folder, path));
}

static bool cut_list(struct taken *taken, const struct answer *list, const struct blob **out,
		     struct error *err)
{
	const char *key = arena_strdup(taken->arena, digest_hex(&list->body.digest).text);
	struct blob *blob = arena_new(taken->arena, struct blob);
	AUTO(arena) scratch = { 0 };
	AUTO(buf) whole = { 0 };
	AUTO(buf) cut = { 0 };

	*out = map_get(&taken->cut, key);
	if (*out || !index_read(taken->store, &list->body, &whole))
		return true;
	cut_apt_packages(
		&(struct index){ .arena = &scratch, .taken = taken, .text = buf_str(&whole) },
		&cut);
	map_put(taken->arena, &taken->cut, key, blob);
	*out = blob;
	return store_put(taken->store, buf_str(&cut), blob, err);
}

static void add_answer(struct arena *arena, struct answers *out, const char *folder,
		       const char *name, const struct blob *body)
{
	struct answer answer = { .method = "GET",
				 .url = arena_printf(arena, "%s%s", folder, name),
				 .status = body ? 200 : 404 };

	if (body)
		answer.body = *body;
	vec_push(arena, out, answer);
}

static bool add_lists(struct taken *taken, struct str stanza, const char *folder,
		      struct buf *checksums, struct answers *out, struct error *err)
{
	static const char *const algorithms[] = { "SHA256", "SHA512" };
	struct arena *arena = taken->arena;
	struct map added = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(algorithms); i++) {
		struct str rest = deb822_get(stanza, algorithms[i]), hash, size, word;

		while (str_next_word(&rest, &hash) && str_next_word(&rest, &size) &&
		       str_next_word(&rest, &word)) {
			const char *path = str_dup(arena, word), *name = list_name(arena, path);
			const struct answer *list =
				name ? find_list(taken, folder, path, algorithms[i], hash) : NULL;
			const struct blob *cut = NULL;

			if (list && !map_get(&added, name) && !cut_list(taken, list, &cut, err))
				return false;
			if (!cut)
				continue;
			map_add(arena, &added, name);
			add_answer(arena, out, folder, name, cut);
			buf_printf(checksums, " %s %" PRIu64 " %s\n", digest_hex(&cut->digest).text,
				   cut->size, name);
		}
	}
	return true;
}

bool cut_apt_release(struct taken *taken, const struct answer *release, const char **folder,
		     struct answers *out, struct error *err)
{
	const struct strings dropped =
		STRINGS("md5sum", "sha1", "sha256", "sha512", "valid-until", "acquire-by-hash");
	struct arena *arena = taken->arena;
	const char *base = arena_copy(arena, release->url, path_name(release->url) - release->url);
	AUTO(buf) original = { 0 };
	AUTO(buf) checksums = { 0 };
	AUTO(buf) text = { 0 };
	struct blob body;

	*folder = NULL;
	if (!index_read(taken->store, &release->body, &original))
		return true;
	struct str stanza = release_stanza(buf_str(&original));

	if (!add_lists(taken, stanza, base, &checksums, out, err))
		return false;
	if (!checksums.len)
		return true;
	for (struct str name, value; deb822_next_field(&stanza, &name, &value);)
		if (!strings_contain(&dropped, lowercase(arena, name)))
			buf_printf(&text, "%.*s: %.*s\n", STR_ARG(name), STR_ARG(value));
	buf_printf(&text, "SHA256:\n%s", checksums.data);
	if (!store_put(taken->store, buf_str(&text), &body, err))
		return false;
	add_answer(arena, out, base, "Release", &body);
	add_answer(arena, out, base, "InRelease", NULL);
	add_answer(arena, out, base, "Release.gpg", NULL);
	*folder = base;
	return true;
}
