#include "sandbox/uniform/listings.h"

#include "base/memory/vec.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* An offset is a listing's number above a place in it, in the 40 bits that ext4 always takes. */
#define PLACE_BITS 24
#define NUMBERS 0xffff
#define PAST_THE_END ((1 << PLACE_BITS) - 1)
#define MAX_KEPT_SIZE (512 * MIB)

struct listing {
	struct arena arena;
	VEC(const struct dirent64 *) entries;
	uint64_t number, size;
	dev_t device;
	ino_t inode;
};

static void drop(struct listings *listings, struct listing **slot)
{
	if (!*slot)
		return;
	listings->size -= (*slot)->size;
	arena_release(&(*slot)->arena);
	free(*slot);
	*slot = NULL;
}

void listings_release(struct listings *listings)
{
	for (size_t i = 0; i < LISTINGS_KEPT; i++)
		drop(listings, &listings->kept[i]);
}

/* "." and ".." come first, as some programs take for granted. */
static int rank(const char *name)
{
	return streq(name, ".") ? 0 : streq(name, "..") ? 1 : 2;
}

static int by_name(const void *a, const void *b)
{
	const char *left = (*(const struct dirent64 *const *)a)->d_name;
	const char *right = (*(const struct dirent64 *const *)b)->d_name;

	return rank(left) - rank(right) ?: strcmp(left, right);
}

static int fill(struct listing *listing, int folder)
{
	char chunk[32 * KIB];
	ssize_t len;

	if (lseek(folder, 0, SEEK_SET) != 0)
		return errno;
	while ((len = getdents64(folder, chunk, sizeof(chunk))) > 0) {
		const char *copy = memcpy(arena_alloc(&listing->arena, len), chunk, len);

		for (const char *at = copy; at < copy + len;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			vec_push(&listing->arena, &listing->entries, entry);
			at += entry->d_reclen;
		}
		if ((listing->size += len) > MAX_KEPT_SIZE / 2)
			return EOVERFLOW;
	}
	if (len < 0)
		return errno;
	if (listing->entries.len)
		qsort(listing->entries.items, listing->entries.len, sizeof(void *), by_name);
	return 0;
}

/* A close is never seen, so the oldest make room. One that is missed later is taken anew. */
static struct listing **free_slot(struct listings *listings)
{
	uint64_t number = listings->count++ % NUMBERS + 1;

	for (size_t i = 0; i < LISTINGS_KEPT && listings->size > MAX_KEPT_SIZE / 2; i++)
		drop(listings, &listings->kept[(number + i) % LISTINGS_KEPT]);
	for (size_t i = 0; i < LISTINGS_KEPT && listings->kept[number % LISTINGS_KEPT]; i++)
		number = listings->count++ % NUMBERS + 1;
	struct listing **slot = &listings->kept[number % LISTINGS_KEPT];

	drop(listings, slot);
	*slot = heap_alloc(sizeof(**slot));
	(*slot)->number = number;
	return slot;
}

static int find(struct listings *listings, int folder, uint64_t number, struct listing ***out)
{
	const struct listing *kept = listings->kept[number % LISTINGS_KEPT];
	struct stat info;

	if (fstat(folder, &info) != 0)
		return errno;
	if (kept && kept->number == number && kept->device == info.st_dev &&
	    kept->inode == info.st_ino) {
		*out = &listings->kept[number % LISTINGS_KEPT];
		return 0;
	}
	*out = free_slot(listings);
	struct listing *listing = **out;
	int failure = fill(listing, folder);

	listing->device = info.st_dev;
	listing->inode = info.st_ino;
	listings->size += listing->size;
	if (failure)
		drop(listings, *out);
	return failure;
}

/* Both layouts begin alike and are equally long. */
static void append(struct buf *out, const struct dirent64 *entry, off_t next,
		   enum dirent_layout layout)
{
	const size_t type_at = offsetof(struct dirent64, d_type), len = strlen(entry->d_name);
	char record[sizeof(*entry) + NAME_MAX] = "";

	memcpy(record, entry, type_at);
	memcpy(record + offsetof(struct dirent64, d_off), &next, sizeof(next));
	memcpy(record + type_at + (layout == DIRENT_64), entry->d_name, len);
	record[layout == DIRENT_64 ? type_at : entry->d_reclen - 1U] = (char)entry->d_type;
	buf_append(out, record, entry->d_reclen);
}

int listings_read(struct listings *listings, int folder, off_t *offset, enum dirent_layout layout,
		  size_t room, struct buf *out)
{
	size_t place = *offset & PAST_THE_END;
	struct listing **slot = NULL;

	if (place == PAST_THE_END)
		return 0;
	int failure = find(listings, folder, *offset >> PLACE_BITS, &slot);

	if (failure || !slot)
		return failure;
	const struct listing *listing = *slot;

	for (; place < listing->entries.len; place++) {
		const struct dirent64 *entry = listing->entries.items[place];

		if (out->len + entry->d_reclen > room)
			return out->len ? 0 : EINVAL;
		*offset = place + 1 < listing->entries.len
				  ? (off_t)(listing->number << PLACE_BITS | (place + 1))
				  : PAST_THE_END;
		append(out, entry, *offset, layout);
	}
	drop(listings, slot);
	return 0;
}
