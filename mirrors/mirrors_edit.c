#include "mirrors/mirrors_edit.h"

#include "base/io/user_file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "mirrors/mirrors_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>

static const char *quoted(struct arena *arena, const char *text)
{
	AUTO(buf) out = { 0 };

	toml_write_string(&out, text);
	return buf_keep(arena, &out).ptr;
}

static const char *quoted_list(struct arena *arena, const struct strings *texts)
{
	struct strings items = { 0 };

	vec_each (text, texts)
		strings_push(arena, &items, quoted(arena, *text));
	return strings_join(arena, &items, ", ");
}

/* Checks each value, and makes paths independent of the current folder. */
static bool normalize(struct arena *arena, struct mirror_addition *addition, struct error *err)
{
	struct strings urls = { 0 };
	struct mirror checked = { 0 };
	char keyring[PATH_MAX];
	struct url url;

	if (!consists_of(addition->name, MIRROR_NAME_CHARACTERS))
		return fail(err, FAULT_INPUT,
			    "a mirror's name is made of letters, digits, - and _");
	vec_each (text, &addition->urls) {
		if (!mirror_parse_location(arena, ".", *text, &url, err))
			return false;
		strings_push(arena, &urls, url_is_file(&url) ? url.text : *text);
	}
	addition->urls = urls;
	vec_each (text, &addition->hosts)
		if (!mirror_parse_host(arena, ".", *text, &url, err))
			return false;
	vec_each (text, &addition->replaces)
		if (!mirror_add_replaced(arena, &checked, *text, err))
			return false;
	if (!addition->keyring)
		return true;
	if (!realpath(addition->keyring, keyring) || file_is_folder(keyring))
		return fail(err, FAULT_INPUT, "the keyring %s is not a file", addition->keyring);
	addition->keyring = arena_strdup(arena, keyring);
	return true;
}

static const char *new_table(struct arena *arena, const struct mirror_addition *addition)
{
	AUTO(buf) out = { 0 };
	struct str key, value;

	buf_printf(&out, "[mirror.%s]\nurls = [%s]\n", addition->name,
		   quoted_list(arena, &addition->urls));
	if (addition->hosts.len)
		buf_printf(&out, "hosts = [%s]\n", quoted_list(arena, &addition->hosts));
	if (addition->replaces.len)
		buf_printf(&out, "replaces = [%s]\n", quoted_list(arena, &addition->replaces));
	if (addition->keyring)
		buf_printf(&out, "keyring = %s\n", quoted(arena, addition->keyring));
	vec_each (setting, &addition->settings)
		if (str_cut(str_from(*setting), '=', &key, &value))
			buf_printf(&out, "%.*s = %s\n", STR_ARG(key), quoted(arena, value.ptr));
	return buf_keep(arena, &out).ptr;
}

/* The text from @node's position on. Columns count characters. */
static struct str text_at(struct str text, const struct toml *node)
{
	struct str line;

	for (unsigned number = 1; number < node->line; number++)
		str_next_line(&text, &line);
	for (unsigned column = 1; column < node->column; column++)
		text = str_skip(text, utf8_sequence_len(text));
	return text;
}

static struct str after_string(struct str text)
{
	const char *quote = str_eat_prefix(&text, "'") ? "'" : "\"";

	str_eat_prefix(&text, "\"");
	str_take_until(&text, quote);
	return str_skip(text, 1);
}

static struct str inserted(struct arena *arena, struct str text, struct str place, const char *more)
{
	return str_from(arena_printf(arena, "%.*s%s%.*s", (int)(text.len - place.len), text.ptr,
				     more, STR_ARG(place)));
}

static const struct toml *table_of(const struct toml *document, const char *name)
{
	return toml_get(toml_get(document, "mirror"), name);
}

/* Adds to the list @key of the mirror @name whatever it lacks of @wanted. */
static bool extend_list(struct arena *arena, const char *path, struct str *text, const char *name,
			const char *key, const struct strings *wanted, struct error *err)
{
	struct strings present = { 0 }, missing = { 0 };
	struct toml document;

	if (!toml_parse(arena, path, *text, &document, err))
		return false;
	const struct toml *table = table_of(&document, name), *list = toml_get(table, key);

	if (list && !toml_read_texts(arena, list, &present, err))
		return false;
	vec_each (item, wanted)
		if (!strings_contain(&present, *item) && !strings_contain(&missing, *item))
			strings_push(arena, &missing, *item);
	if (!missing.len)
		return true;
	const char *items = quoted_list(arena, &missing);
	struct str place = text_at(*text, list ?: toml_get(table, "urls"));

	if (!list) {
		items = arena_printf(arena, "%s = [%s]\n", key, items);
	} else if (list->len) {
		place = after_string(text_at(*text, &list->items[list->len - 1]));
		items = arena_printf(arena, ", %s", items);
	} else {
		str_take_until(&place, "[");
		place = str_skip(place, 1);
	}
	*text = inserted(arena, *text, place, items);
	return true;
}

static bool update(struct arena *arena, const char *path, struct str *text,
		   const struct mirror_addition *addition, struct error *err)
{
	const char *name = addition->name;
	struct mirrors_file file;

	if (addition->keyring) {
		fail(err, FAULT_INPUT, "--update does not change a mirror's keyring");
		return fail_hint(err, "edit its table in %s", path);
	}
	bool extended = extend_list(arena, path, text, name, "urls", &addition->urls, err) &&
			extend_list(arena, path, text, name, "hosts", &addition->hosts, err) &&
			extend_list(arena, path, text, name, "replaces", &addition->replaces, err);

	if (extended && mirrors_file_parse(arena, path, *text, &file, err))
		return true;
	error_prefix(err, "cannot amend the mirror \"%s\"", name);
	return fail_hint(err, "edit its table in %s", path);
}

static bool edit(struct arena *arena, const char *path, struct str *text,
		 const struct mirror_addition *addition, struct error *err)
{
	const char *table = new_table(arena, addition), *old = text->ptr;
	struct mirrors_file file;

	if (!mirrors_file_parse(arena, path, *text, &file, err))
		return false;
	if (strstr(arena_printf(arena, "\n%s\n\n", old), arena_printf(arena, "\n%s\n", table)))
		return true;
	vec_each (mirror, &file.mirrors) {
		if (!streq((*mirror)->name, addition->name))
			continue;
		if (addition->may_update)
			return update(arena, path, text, addition, err);
		fail(err, FAULT_INPUT, "%s has a mirror \"%s\" already", path, addition->name);
		return fail_hint(err, "add --update to amend it, or edit its table there");
	}
	if (!addition->urls.len) {
		fail(err, FAULT_INPUT, "%s has no mirror \"%s\" to amend", path, addition->name);
		return fail_hint(err, "give its URL to add it");
	}
	const char *gap = !*old ? "" : ends_with(old, "\n") ? "\n" : "\n\n";

	*text = str_from(arena_printf(arena, "%s%s%s", old, gap, table));
	return mirrors_file_parse(arena, path, *text, &file, err);
}

bool mirrors_file_add(const char *path, const struct mirror_addition *addition, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct mirror_addition normal = *addition;
	struct str old = str_from("");
	char real[PATH_MAX];

	/* A linked file is edited where it lies. */
	if (realpath(path, real))
		path = real;
	if (!normalize(&scratch, &normal, err) || !folder_create(path_parent(&scratch, path), err))
		return false;
	AUTO_FD folder = open(path_parent(&scratch, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(folder, LOCK_EX); /* or two additions at once would lose one */
	if (file_exists(path) && !text_read_file(&scratch, path, TOML_MAX_SIZE, &old, err))
		return false;
	struct str text = old;

	return edit(&scratch, path, &text, &normal, err) &&
	       (str_eq(text, old) || file_replace(path, text, err));
}
