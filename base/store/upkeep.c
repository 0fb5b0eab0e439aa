#include "base/store/upkeep.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "base/text/path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum kind {
	KIND_BLOB,
	KIND_RECORD,
	KIND_ROOT,
};

static const char *const folder_names[] = { "blobs", "records", STORE_ROOTS };

struct item {
	enum kind kind;
	int folder;
	struct digest name;
	uint64_t size;
	struct timespec used;
	enum store_health health;
};

struct items {
	VEC_OF(struct item);
	const struct store *store;
	int roots; /* negative until an image has been run */
};

static void items_release(struct items *items)
{
	fd_release(&items->roots);
}

static int compare_times(struct timespec a, struct timespec b)
{
	return COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec);
}

static void tally_add(struct tally *tally, const struct item *item)
{
	tally->count++;
	tally->size += item->size;
}

static uint64_t size_beneath(int parent, const char *name)
{
	AUTO_FD folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;
	struct stat info;
	uint64_t size = 0;

	if (folder < 0 || !folder_list(&scratch, folder, &names, &ignored))
		return 0;
	vec_each (child, &names)
		if (fstatat(folder, *child, &info, AT_SYMLINK_NOFOLLOW) == 0)
			size += S_ISDIR(info.st_mode) ? size_beneath(folder, *child)
						      : (uint64_t)info.st_size;
	return size;
}

/* Files under other names are not ours, and are left alone. */
static bool list_folder(struct arena *arena, enum kind kind, int folder, struct items *items,
			struct error *err)
{
	struct strings names;

	if (!folder_list(arena, folder, &names, err))
		return fail_within(err, "%s/%s", items->store->path, folder_names[kind]);
	vec_each (name, &names) {
		struct item item = { kind, folder };
		struct stat info;

		if (!digest_parse_hex(str_from(*name), &item.name) ||
		    fstatat(folder, *name, &info, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		item.size =
			kind == KIND_ROOT ? size_beneath(folder, *name) : (uint64_t)info.st_size;
		item.used = kind == KIND_ROOT ? info.st_mtim : info.st_atim;
		vec_push(arena, items, item);
	}
	return true;
}

static bool list_files(struct arena *arena, struct items *items, struct error *err)
{
	return list_folder(arena, KIND_BLOB, items->store->blobs, items, err) &&
	       list_folder(arena, KIND_RECORD, items->store->records, items, err);
}

static bool list_everything(struct arena *arena, struct items *items, struct error *err)
{
	items->roots = open(path_join(arena, items->store->path, STORE_ROOTS),
			    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return list_files(arena, items, err) &&
	       (items->roots < 0 || list_folder(arena, KIND_ROOT, items->roots, items, err));
}

struct processes {
	size_t count; /* with this one */
	struct timespec oldest_start;
};

/* Opening the store has just swept away the folders of those that died. */
static bool find_processes(const struct store *store, struct processes *out, struct error *err)
{
	AUTO_FD parent = openat(store->work.fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };
	struct strings names;

	*out = (struct processes){ 0 };
	if (!folder_list(&scratch, parent, &names, err))
		return fail_within(err, "%s", store->path);
	vec_each (name, &names) {
		AUTO_FD folder = openat(parent, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat info;

		/* One with no such file yet began after us. One that is unlocked is debris. */
		if (fstatat(folder, STORE_STARTED, &info, 0) != 0 ||
		    flock(folder, LOCK_SH | LOCK_NB) == 0)
			continue;
		if (!out->count++ || compare_times(info.st_mtim, out->oldest_start) < 0)
			out->oldest_start = info.st_mtim;
	}
	return true;
}

bool store_measure(const struct store *store, struct store_usage *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct processes processes;
	AUTO(items) items = { .store = store, .roots = -1 };

	if (!list_everything(&scratch, &items, err) || !find_processes(store, &processes, err))
		return false;
	*out = (struct store_usage){ .other_processes = processes.count - (processes.count > 0) };
	struct tally *const tallies[] = { &out->blobs, &out->records, &out->roots };

	vec_each (item, &items)
		tally_add(tallies[item->kind], item);
	return true;
}

static int compare_use(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return compare_times(a->used, b->used) ?: memcmp(&a->name, &b->name, sizeof(a->name));
}

static bool evict(const struct item *item, struct timespec oldest_start)
{
	struct digest_text name = digest_hex(&item->name);

	if (item->kind != KIND_ROOT)
		return store_evict(item->folder, name.text, oldest_start);
	AUTO_FD root =
		openat(item->folder, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return flock(root, LOCK_EX | LOCK_NB) == 0 && file_remove_all(item->folder, name.text);
}

bool store_trim(const struct store *store, uint64_t max_size, struct store_trimming *out,
		struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct processes processes;
	AUTO(items) items = { .store = store, .roots = -1 };
	uint64_t size = 0;

	*out = (struct store_trimming){ 0 };
	if (!list_everything(&scratch, &items, err) || !find_processes(store, &processes, err))
		return false;
	vec_sort(&items, compare_use);
	vec_each (item, &items)
		size += item->size;
	vec_each (item, &items) {
		bool is_removed =
			(size > max_size || !max_size) && evict(item, processes.oldest_start);

		tally_add(is_removed ? &out->removed : &out->kept, item);
		size -= is_removed ? item->size : 0;
	}
	return true;
}

static bool check_item(void *context, size_t index, struct error *err UNUSED)
{
	const struct items *items = context;
	struct item *item = &items->items[index];

	item->health = item->kind == KIND_RECORD ? store_check_record(items->store, &item->name)
						 : store_check_blob(items->store, &item->name);
	return true;
}

bool store_verify(struct arena *arena, const struct store *store, unsigned threads,
		  struct store_findings *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(items) items = { .store = store, .roots = -1 };

	*out = (struct store_findings){ 0 };
	if (!list_files(&scratch, &items, err) ||
	    !pool_run(threads, items.len, check_item, &items, err))
		return false;
	vec_each (item, &items) {
		tally_add(&out->checked, item);
		if (item->health == STORE_DAMAGED || item->health == STORE_DAMAGED_UNSEEN)
			strings_pushf(arena, &out->damaged, "%s/%s", folder_names[item->kind],
				      digest_hex(&item->name).text);
		out->dropped_records |= item->health == STORE_DAMAGED_UNSEEN;
	}
	vec_each (item, &items)
		if (item->kind == KIND_RECORD && out->dropped_records)
			file_remove_all(item->folder, digest_hex(&item->name).text);
	return true;
}
