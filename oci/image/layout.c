#include "oci/image/layout.h"

#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/memory/map.h"
#include "base/text/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct layout {
	struct repository repository;
	bool is_new;	   /* nobody else sees it yet, so its writes need not be atomic */
	bool is_exclusive; /* nobody else can change it, so it takes no locks */
};

static const struct repository_ops layout_ops;

/* A reader that cannot lock, as on some network filesystems, still checks every digest. */
struct folder_lock layout_hold(const struct repository *repository)
{
	struct folder_lock lock = { 0 };

	if (repository->ops == &layout_ops && !((const struct layout *)repository)->is_exclusive)
		folder_lock_take(&lock, repository->name, LOCK_SH);
	return lock;
}

/* Gives a view of the layout that takes no further locks, valid while @lock is held. */
static bool lock_for_change(const struct repository *layout, struct folder_lock *lock,
			    struct layout *view, struct error *err)
{
	*view = *(const struct layout *)layout;
	if (!view->is_exclusive && !folder_lock_take(lock, layout->name, LOCK_EX))
		return fail_errno(err, "cannot lock %s", layout->name);
	view->is_exclusive = true;
	return true;
}

static const char *blob_path(struct arena *arena, const struct repository *layout,
			     const struct digest *digest)
{
	return arena_printf(arena, "%s/blobs/sha256/%s", layout->name, digest_hex(digest).text);
}

bool layout_list(struct arena *arena, const struct repository *layout, struct descriptors *out,
		 struct error *err)
{
	AUTO(folder_lock) hold = layout_hold(layout);
	const char *path = path_join(arena, layout->name, "index.json");
	AUTO_JSON index = NULL;
	struct str text;

	*out = (struct descriptors){ 0 };
	if (!file_read_input(arena, path, DOCUMENT_MAX_SIZE, &text, err))
		return false;
	return (json_parse(text, &index, err) &&
		descriptors_parse(arena, index, "manifests", out, err)) ||
	       fail_within(err, "%s", path);
}

static struct str print_index(struct arena *arena, const struct descriptors *manifests)
{
	AUTO_JSON index = descriptors_to_index(manifests);

	return json_print_indented(arena, index);
}

static const char *tag_of(const struct descriptor *entry)
{
	return pairs_get(&entry->annotations, ANNOTATION_TAG);
}

static bool is_image(const struct descriptor *entry)
{
	return !entry->artifact_type && !starts_with(tag_of(entry) ?: "", "sha256-");
}

/* Adds the children of each index, so that they can be named by digest. */
static bool add_children(struct arena *arena, struct repository *layout,
			 struct descriptors *entries, struct error *err)
{
	for (size_t i = 0, count = entries->len; i < count; i++) {
		AUTO_JSON index = NULL;

		if (descriptor_is_index(&entries->items[i]) &&
		    !(repository_read_json(layout, &entries->items[i], &index, err) &&
		      descriptors_parse(arena, index, "manifests", entries, err)))
			return false;
	}
	return true;
}

static bool resolve(struct arena *arena, struct repository *layout, const char *reference,
		    struct descriptor *out, struct error *err)
{
	const struct descriptor *found = NULL;
	struct descriptors entries;
	struct strings tags = { 0 };
	struct digest digest;
	bool by_digest = digest_parse_name(str_from(reference), &digest), ambiguous = false;

	if (!layout_list(arena, layout, &entries, err) ||
	    (by_digest && !add_children(arena, layout, &entries, err)))
		return false;
	vec_each (entry, &entries) {
		if (tag_of(entry) && is_image(entry))
			strings_push(arena, &tags, tag_of(entry));
		if (by_digest	? !digest_eq(&entry->blob.digest, &digest)
		    : reference ? !streq(tag_of(entry), reference)
				: !is_image(entry))
			continue;
		ambiguous |= found && !digest_eq(&found->blob.digest, &entry->blob.digest);
		found = found ?: entry;
	}
	if (found && !ambiguous) {
		*out = *found;
		return true;
	}
	fail(err, FAULT_INPUT, "%s holds %s%s%s", layout->name,
	     found ? "several images" : "no image", reference ? " named " : "", reference ?: "");
	err->reason = found ? NULL : REASON_NO_SUCH_IMAGE;
	return tags.len && fail_hint(err, "name one as oci:%s:TAG; its tags are %s", layout->name,
				     strings_join(arena, &tags, ", "));
}

static bool read_blob(struct repository *layout, const struct descriptor *what, struct sink sink,
		      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *path = blob_path(&scratch, layout, &what->blob.digest);
	AUTO_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	/* The lookup may have gone into a folder that was then replaced and emptied. */
	if (fd < 0 && errno == ENOENT)
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return fail(err, FAULT_REJECTED, "the blob %s is missing",
			    digest_name(&what->blob.digest).text);
	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", path);
	return fd_stream(fd, 0, info.st_size, sink, err);
}

static bool all_referrers(struct arena *arena, struct repository *layout, struct referrers *out,
			  struct error *err)
{
	AUTO(folder_lock) hold = layout_hold(layout);
	struct descriptors entries;

	if (!layout_list(arena, layout, &entries, err))
		return false;
	vec_each (entry, &entries) {
		AUTO_JSON manifest = NULL;
		struct digest claimed;

		if (!descriptor_is_manifest(entry))
			continue;
		if (!repository_read_json(layout, entry, &manifest, err))
			return false;
		if (digest_parse_name(str_from(json_text(json_get(manifest, "subject"), "digest")),
				      &claimed))
			vec_push(arena, out, { .manifest = *entry, .subject = claimed });
	}
	return true;
}

static bool list_referrers(struct arena *arena, struct repository *layout,
			   const struct digest *subject, struct descriptors *out, struct error *err)
{
	struct referrers all = { 0 };

	if (!all_referrers(arena, layout, &all, err))
		return false;
	vec_each (referrer, &all)
		if (digest_eq(&referrer->subject, subject))
			vec_push(arena, out, referrer->manifest);
	return true;
}

static bool holds(struct repository *layout, const struct repository *origin UNUSED,
		  const struct descriptor *what, bool *out, struct error *err UNUSED)
{
	AUTO(arena) scratch = { 0 };

	*out = file_exists(blob_path(&scratch, layout, &what->blob.digest));
	return true;
}

static bool write_blob(struct repository *layout, const struct store *store,
		       const struct descriptor *what, struct error *err)
{
	AUTO(folder_lock) hold = layout_hold(layout);
	AUTO(arena) scratch = { 0 };
	const char *path = blob_path(&scratch, layout, &what->blob.digest);

	if (file_exists(path))
		return true;
	if (((struct layout *)layout)->is_new)
		return store_export(store, &what->blob, path, err);
	const char *temporary = file_temporary_name(&scratch, path);

	if (!store_export(store, &what->blob, temporary, err))
		return false;
	bool renamed = rename(temporary, path) == 0 || fail_errno(err, "cannot create %s", path);

	unlink(temporary); /* rename() keeps it if another writer linked the same file first */
	return renamed;
}

/* An entry replaces the one with the same tag, or an untagged one with the same digest. */
static const char *entry_key(struct arena *arena, const struct descriptor *entry)
{
	return tag_of(entry) ? arena_printf(arena, ":%s", tag_of(entry))
			     : arena_strdup(arena, digest_hex(&entry->blob.digest).text);
}

/* The caller holds the lock. */
static bool add_to_index(struct repository *layout, const struct descriptors *added,
			 struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct descriptors old, entries = { 0 };
	struct map replaced = { 0 };

	if (!layout_list(&scratch, layout, &old, err))
		return false;
	vec_each (entry, added)
		map_add(&scratch, &replaced, entry_key(&scratch, entry));
	vec_each (entry, &old)
		if (!map_get(&replaced, entry_key(&scratch, entry)))
			vec_push(&scratch, &entries, *entry);
	vec_each (entry, added)
		vec_push(&scratch, &entries, *entry);
	const char *path = path_join(&scratch, layout->name, "index.json");

	if (!((struct layout *)layout)->is_new)
		return file_replace(path, print_index(&scratch, &entries), err);
	unlink(path);
	return file_create(path, print_index(&scratch, &entries), 0666, err);
}

static bool set_tag(struct repository *layout, const struct store *store UNUSED,
		    const struct descriptor *what, const char *tag, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(folder_lock) lock = { 0 };
	struct descriptor entry = *what;
	struct layout view;

	entry.annotations = (struct strings){ 0 };
	strings_extend(&scratch, &entry.annotations, &what->annotations);
	pairs_set(&scratch, &entry.annotations, arena_printf(&scratch, ANNOTATION_TAG "=%s", tag));
	return lock_for_change(layout, &lock, &view, err) &&
	       add_to_index(&view.repository, &(struct descriptors){ .items = &entry, .len = 1 },
			    err);
}

/* The folder that the manifest's blobs were written to may have been replaced since. */
static bool write_whole(struct repository *layout, const struct store *store,
			const struct descriptor *what, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO_JSON manifest = NULL;
	struct descriptors blobs = { 0 };
	struct descriptor config;

	if (!write_blob(layout, store, what, err))
		return false;
	if (((struct layout *)layout)->is_new || !descriptor_is_manifest(what))
		return true;
	if (!repository_read_json(layout, what, &manifest, err) ||
	    !descriptor_parse(&scratch, json_get(manifest, "config"), &config, err) ||
	    !descriptors_parse(&scratch, manifest, "layers", &blobs, err))
		return false;
	vec_push(&scratch, &blobs, config);
	vec_each (blob, &blobs)
		if (!write_blob(layout, store, blob, err))
			return false;
	return true;
}

static bool attach(struct repository *layout, const struct store *store,
		   const struct descriptors *manifests, const struct digest *subject,
		   struct error *err)
{
	AUTO(folder_lock) lock = { 0 };
	AUTO(arena) scratch = { 0 };
	struct layout view;

	/* Tools misread a layout with a second entry, which is why an output folder has two. */
	if (file_exists(path_join(&scratch, layout->name, "../" OUTPUT_MARKER)) &&
	    (ends_with(layout->name, "/image") || ends_with(layout->name, "/image/") ||
	     streq(layout->name, "image"))) {
		fail(err, FAULT_USAGE, "%s holds only the image, never its evidence", layout->name);
		return fail_hint(err, "name the output folder that it lies in");
	}
	if (!lock_for_change(layout, &lock, &view, err))
		return false;
	if (!view.is_new && !file_exists(blob_path(&scratch, layout, subject))) {
		fail(err, FAULT_REJECTED, "%s no longer holds %s, so nothing was attached",
		     layout->name, digest_name(subject).text);
		return fail_hint(err, "another image has replaced it; give each build its own -o");
	}
	vec_each (manifest, manifests)
		if (!write_whole(&view.repository, store, manifest, err))
			return false;
	return add_to_index(&view.repository, manifests, err);
}

static const struct repository_ops layout_ops = {
	.resolve = resolve,
	.read = read_blob,
	.referrers = list_referrers,
	.all_referrers = all_referrers,
	.holds = holds,
	.write = write_blob,
	.tag = set_tag,
	.attach = attach,
};

bool layout_exists(const char *path)
{
	AUTO(arena) scratch = { 0 };

	return file_exists(path_join(&scratch, path, "oci-layout"));
}

struct repository *layout_open(struct arena *arena, const char *path)
{
	struct layout *layout = arena_new(arena, struct layout);

	layout->repository = (struct repository){ &layout_ops, arena_strdup(arena, path) };
	return &layout->repository;
}

struct repository *layout_open_exclusive(struct arena *arena, const char *path)
{
	struct repository *layout = layout_open(arena, path);

	((struct layout *)layout)->is_exclusive = true;
	return layout;
}

bool layout_create(struct arena *arena, const char *path, struct repository **out,
		   struct error *err)
{
	*out = layout_open_exclusive(arena, path);
	((struct layout *)*out)->is_new = true;
	return folder_create(path_join(arena, path, "blobs/sha256"), err) &&
	       file_create(path_join(arena, path, "oci-layout"),
			   str_from("{\"imageLayoutVersion\":\"1.0.0\"}\n"), 0666, err) &&
	       file_create(path_join(arena, path, "index.json"),
			   print_index(arena, &(struct descriptors){ 0 }), 0666, err);
}
