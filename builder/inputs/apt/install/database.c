#include "builder/inputs/apt/install/database.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "oci/tree/content.h"
#include "sbom/metadata/deb822.h"

bool database_read_special_paths(struct arena *arena, const struct tree *tree,
				 const struct store *store, struct map *out, struct error *err)
{
	const struct strings files =
		STRINGS(DPKG_FOLDER "/diversions", DPKG_FOLDER "/statoverride");

	vec_each (file, &files) {
		struct str text;

		if (!tree_read_file(arena, tree, store, *file, &text, err))
			return false;
		/* In both files, a path runs from a line's first slash to its end. */
		for (struct str line; str_next_line(&text, &line);) {
			str_take_until(&line, "/");
			const char *path =
				line.len ? tree_locate(arena, tree, str_dup(arena, line)) : NULL;

			if (path)
				map_add(arena, out, path);
		}
	}
	return true;
}

struct recording {
	struct arena *arena;
	struct tree *tree;
	const struct store *store;
};

static bool append_to_file(const struct recording *recording, const char *path, struct str more,
			   struct error *err)
{
	AUTO(buf) content = { 0 };
	struct str old;

	if (!tree_read_file(recording->arena, recording->tree, recording->store, path, &old, err))
		return false;
	buf_put_str(&content, old);
	buf_put_str(&content, more);
	return tree_write_file(recording->tree, recording->store, path, 0644, DPKG_ORIGIN,
			       buf_str(&content), err);
}

static bool write_info_files(const struct recording *recording, const struct deb *deb,
			     struct error *err)
{
	const struct deb_package *package = deb->package;
	bool is_qualified = str_is(deb822_get(deb->stanza, "Multi-Arch"), "same");
	const char *stem =
		arena_printf(recording->arena, DPKG_FOLDER "/info/%s%s%s", package->name,
			     is_qualified ? ":" : "", is_qualified ? package->architecture : "");
	AUTO(buf) list = { 0 };

	vec_each (member, &deb->control.entries) {
		struct tree_entry file = { .origin = DPKG_ORIGIN,
					   .mode = (*member)->mode,
					   .content = (*member)->content,
					   .source = (*member)->source,
					   .offset = (*member)->offset };
		const char *name = (*member)->path + 1;

		if (!S_ISREG(file.mode) || strpbrk(name, "./") || streq(name, "control"))
			continue;
		file.path = arena_printf(recording->arena, "%s.%s", stem, name);
		if (!tree_add(recording->tree, &file, err))
			return false;
	}
	/* dpkg makes a package's symlinks last, and lists them so. */
	for (int links = 0; links < 2; links++) {
		vec_each (entry, &deb->data.entries) {
			if (S_ISLNK((*entry)->mode) != links)
				continue;
			buf_puts(&list, (*entry)->path);
			buf_puts(&list, streq((*entry)->path, "/") ? ".\n" : "\n");
		}
	}
	return tree_write_file(recording->tree, recording->store,
			       arena_printf(recording->arena, "%s.list", stem), 0644, DPKG_ORIGIN,
			       buf_str(&list), err);
}

static bool write_conffiles(const struct recording *recording, const struct deb *deb,
			    struct buf *status, struct error *err)
{
	const char *heading = "Conffiles:\n";
	struct str paths;

	if (!deb_read_control_file(recording->arena, deb, recording->store, "conffiles", &paths,
				   err))
		return false;
	for (struct str path; str_next_line(&paths, &path);) {
		const struct tree_entry *file =
			tree_find(recording->tree, str_dup(recording->arena, path));
		AUTO(hasher) md5 = { HASH_MD5 };

		if (!file || !S_ISREG(file->mode))
			continue;
		if (!content_stream(recording->store, file, hasher_sink(&md5), err))
			return false;
		buf_printf(status, "%s %.*s %s\n", heading, STR_ARG(path),
			   hex_encode(recording->arena, hasher_finish_raw(recording->arena, &md5)));
		heading = "";
	}
	return true;
}

static bool write_stanza(const struct recording *recording, const struct deb *deb,
			 bool as_configured, struct buf *status, struct error *err)
{
	struct str rest = deb->stanza, name, value;

	buf_printf(status, "Package: %s\nStatus: install ok %s\n", deb->package->name,
		   as_configured ? "installed" : "unpacked");
	while (deb822_next_field(&rest, &name, &value))
		if (!str_is_nocase(name, "Package") && !str_is_nocase(name, "Status") &&
		    !str_is_nocase(name, "Conffiles"))
			buf_printf(status, "%.*s\n", (int)(value.ptr + value.len - name.ptr),
				   name.ptr);
	if (!write_conffiles(recording, deb, status, err))
		return false;
	buf_putc(status, '\n');
	return true;
}

static bool any_ships_within(const struct debs *debs, const char *folder)
{
	vec_each (deb, debs)
		vec_each (entry, &(*deb)->data.entries)
			if (path_is_within((*entry)->path, folder))
				return true;
	return false;
}

/* Queues them as dpkg-trigger does; "-" says that no package awaits the result. */
static bool activate_file_triggers(const struct recording *recording, const struct debs *debs,
				   struct error *err)
{
	AUTO(buf) queue = { 0 };
	struct map seen = { 0 };
	struct str interests;

	if (!tree_read_file(recording->arena, recording->tree, recording->store,
			    DPKG_FOLDER "/triggers/File", &interests, err))
		return false;
	for (struct str line; str_next_line(&interests, &line);) {
		const char *path = str_dup(recording->arena, str_take_until(&line, " "));

		if (map_add(recording->arena, &seen, path) && any_ships_within(debs, path))
			buf_printf(&queue, "%s -\n", path);
	}
	return !queue.len ||
	       append_to_file(recording, DPKG_FOLDER "/triggers/Unincorp", buf_str(&queue), err);
}

bool database_record(struct tree *tree, const struct store *store, const struct debs *debs,
		     bool as_configured, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct recording recording = { &scratch, tree, store };
	AUTO(buf) status = { 0 };

	if (!tree_find(tree, DPKG_FOLDER "/info/format") &&
	    !tree_write_file(tree, store, DPKG_FOLDER "/info/format", 0644, DPKG_ORIGIN,
			     str_from("1\n"), err))
		return false;
	vec_each (deb, debs)
		if (!write_info_files(&recording, *deb, err) ||
		    !write_stanza(&recording, *deb, as_configured, &status, err))
			return fail_within(err, "package \"%s\"", (*deb)->package->name);
	return append_to_file(&recording, DPKG_FOLDER "/status", buf_str(&status), err) &&
	       (as_configured || activate_file_triggers(&recording, debs, err));
}
