/* A .deb, extracted and recorded. Parts before "data.tar" make its control archive. */
#include "builder/inputs/apt/install/database.h"
#include "builder/inputs/apt/install/extract.h"
#include "tests/fuzz/harness.h"

static void put_member(struct buf *ar, const char *name, struct str content)
{
	buf_printf(ar, "%-48s%-10zu`\n", name, content.len);
	buf_put_str(ar, content);
}

static struct blob deb_of(struct arena *arena, struct parts parts)
{
	AUTO(buf) ar = { 0 };

	for (size_t i = 0; i < parts.len; i++) {
		if (!streq(parts.items[i].name, "data.tar"))
			continue;
		buf_puts(&ar, "!<arch>\n");
		put_member(&ar, "control.tar", tar_of(arena, (struct parts){ parts.items, i }));
		put_member(&ar, "data.tar",
			   tar_of(arena, (struct parts){ parts.items + i + 1, parts.len - i - 1 }));
		break;
	}
	return stored(buf_str(&ar));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct deb_package package = { "app", "1",
					     "all", "app",
					     "1",   .file = deb_of(arena, parts_of(arena, input)) };
	const struct store *store = scratch_store();
	struct deb deb = { .package = &package };
	const struct debs debs = { &(const struct deb *){ &deb }, 1 };
	struct debs plain = { 0 }, for_dpkg = { 0 };
	struct tree *tree = tree_new(arena);
	struct catalog installed = { 0 };

	accepted(deb_open(&deb, store, err) && extract_merged_usr(tree, platform_of_host(), err) &&
			 extract_triage(arena, tree, store, &debs, &plain, &for_dpkg, err) &&
			 extract_files(tree, &deb, false, err) &&
			 database_record(tree, store, &debs, input.len % 2, err) &&
			 dpkg_read_installed(arena, tree, store, &installed, err),
		 err);
	arena_release(&deb.arena);
}
