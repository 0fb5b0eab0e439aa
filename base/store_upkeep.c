#include "base/store_upkeep.h"

#include "base/file.h"
#include "base/pool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

struct item {
	bool is_record;
	struct digest name;
	uint64_t size;
	struct timespec used;
	enum store_health health;
};

struct items {
	VEC_OF(struct item);
	const struct store *store;
};

static int compare_times(struct timespec a, struct timespec b)
{
	return COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec);
}

static void tally_add(struct tally *tally, const struct item *item)
{
	tally->count++;
	tally->size += item->size;
}

static int folder_of(const struct store *store, bool is_record)
{
	return is_record ? store->records : store->blobs;
}

/* Files under other names are not ours, and are left alone. */
static bool list_folder(struct arena *arena, bool is_record, struct items *items, struct error *err)
{
	int folder = folder_of(items->store, is_record);
	struct strings names;

	if (!folder_list(arena, folder, &names, err))
		return fail_within(err, "%s", items->store->path);
	vec_each (name, &names) {
		struct digest digest;
		struct stat info;

		if (digest_parse_hex(str_from(*name), &digest) &&
		    fstatat(folder, *name, &info, AT_SYMLINK_NOFOLLOW) == 0)
			vec_push(arena, items, { is_record, digest, info.st_size, info.st_atim });
	}
	return true;
}

static bool list_items(struct arena *arena, const struct store *store, struct items *out,
		       struct error *err)
{
	*out = (struct items){ .store = store };
	return list_folder(arena, false, out, err) && list_folder(arena, true, out, err);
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
	struct items items;

	if (!list_items(&scratch, store, &items, err) || !find_processes(store, &processes, err))
		return false;
	*out = (struct store_usage){ .other_processes = processes.count - (processes.count > 0) };
	vec_each (item, &items)
		tally_add(item->is_record ? &out->records : &out->blobs, item);
	return true;
}

static int compare_use(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return compare_times(a->used, b->used) ?: memcmp(&a->name, &b->name, sizeof(a->name));
}

bool store_trim(const struct store *store, uint64_t max_size, struct store_trimming *out,
		struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct processes processes;
	struct items items;
	uint64_t size = 0;

	*out = (struct store_trimming){ 0 };
	if (!list_items(&scratch, store, &items, err) || !find_processes(store, &processes, err))
		return false;
	vec_sort(&items, compare_use);
	vec_each (item, &items)
		size += item->size;
	vec_each (item, &items) {
		bool is_removed = (size > max_size || !max_size) &&
				  store_evict(folder_of(store, item->is_record),
					      digest_hex(&item->name).text, processes.oldest_start);

		tally_add(is_removed ? &out->removed : &out->kept, item);
		size -= is_removed ? item->size : 0;
	}
	return true;
}

static bool check_item(void *context, size_t index, struct error *err UNUSED)
{
	const struct items *items = context;
	struct item *item = &items->items[index];

	item->health = item->is_record ? store_check_record(items->store, &item->name)
				       : store_check_blob(items->store, &item->name);
	return true;
}

bool store_verify(struct arena *arena, const struct store *store, unsigned threads,
		  struct store_findings *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct items items;

	*out = (struct store_findings){ 0 };
	if (!list_items(&scratch, store, &items, err) ||
	    !pool_run(threads, items.len, check_item, &items, err))
		return false;
	vec_each (item, &items) {
		tally_add(&out->checked, item);
		if (item->health == STORE_DAMAGED || item->health == STORE_DAMAGED_UNSEEN)
			strings_pushf(arena, &out->damaged, "%s/%s",
				      item->is_record ? "records" : "blobs",
				      digest_hex(&item->name).text);
		out->dropped_records |= item->health == STORE_DAMAGED_UNSEEN;
	}
	vec_each (item, &items)
		if (item->is_record && out->dropped_records)
			file_remove_all(store->records, digest_hex(&item->name).text);
	return true;
}
