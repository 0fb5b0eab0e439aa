#include "base/store/claim.h"

#include "base/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

/* A key is one byte of an empty file, so any number of them take one descriptor. */
static struct flock byte_of(const struct digest *key)
{
	uint64_t number;

	memcpy(&number, key->bytes, sizeof(number));
	return (struct flock){ .l_type = F_WRLCK, .l_start = (off_t)(number >> 2), .l_len = 1 };
}

void store_claim_take(struct store_claim *claim, const struct store *store, struct digests *keys,
		      struct reporter *reporter, const char *label)
{
	bool has_waited = false;

	claim->fd = openat(store->records, "../claims", O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	claim->is_open = claim->fd >= 0;
	vec_sort(keys, compare_keys); /* one order for all, so that no two wait for each other */
	vec_each (key, keys) {
		struct flock byte = byte_of(key);

		if (fcntl(claim->fd, F_OFD_SETLK, &byte) == 0 || errno != EAGAIN)
			continue;
		if (!has_waited)
			report(reporter, REPORT_NOTE, "%s: waiting for another build's result",
			       label);
		has_waited = true;
		TEMP_FAILURE_RETRY(fcntl(claim->fd, F_OFD_SETLKW, &byte));
	}
}

void store_claim_release(struct store_claim *claim)
{
	if (!claim->is_open)
		return;
	/* A child that another thread is starting may hold a copy of the descriptor. */
	fcntl(claim->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	fd_release(&claim->fd);
	claim->is_open = false;
}
