#include "base/store/quota.h"

#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/store/upkeep.h"
#include "base/text/path.h"
#include "base/text/units.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

/* Without a quota, each multiple of this that the store passes is remarked on. */
#define LARGE (10 * GIB)

static bool parse_number(struct str text, uint64_t *out)
{
	return str_to_uint(str_trim(text), 10, out);
}

uint64_t store_quota(const struct store *store)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct str text;
	uint64_t size;

	if (!file_read(&scratch, path_join(&scratch, store->path, "max-size"), KIB, &text,
		       &ignored))
		return 0;
	return parse_number(text, &size) ? size : 0;
}

bool store_set_quota(const struct store *store, uint64_t max_size, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	return file_replace(path_join(&scratch, store->path, "max-size"),
			    str_from(arena_printf(&scratch, "%" PRIu64 "\n", max_size)), err);
}

/* Leaves a fifth free, so that the next command need not trim again. */
static uint64_t trim(const struct store *store, uint64_t quota, struct reporter *reporter)
{
	struct store_trimming trimming;
	AUTO(error) fault = { 0 };

	if (!store_trim(store, quota - quota / 5, &trimming, &fault)) {
		report(reporter, REPORT_WARNING, "the cache is not trimmed: %s", fault.message);
		return quota;
	}
	if (trimming.removed.count)
		report(reporter, REPORT_NOTE, "trimmed the cache by %s, to %s",
		       size_format(trimming.removed.size).text,
		       size_format(trimming.kept.size).text);
	return trimming.kept.size;
}

static uint64_t settle(const struct store *store, uint64_t quota, uint64_t next_remark,
		       struct reporter *reporter)
{
	AUTO(error) ignored = { 0 };
	struct store_usage usage = { 0 };

	(void)!store_measure(store, &usage, &ignored);
	uint64_t size = usage.blobs.size + usage.records.size + usage.roots.size;

	if (quota && size > quota)
		return trim(store, quota, reporter);
	if (!quota && size >= next_remark)
		report(reporter, REPORT_WARNING,
		       "the cache %s has grown to %s; `imgbuild cache gc` trims it, and `imgbuild "
		       "cache limit SIZE` keeps it trimmed",
		       store->path, size_format(size).text);
	return size;
}

void store_apply_quota(const struct store *store, struct reporter *reporter)
{
	if (!*store->added_size)
		return;
	AUTO_FD fd = openat(store->records, "../size", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	char text[sizeof("18446744073709551615\n")] = "";
	uint64_t quota = store_quota(store), before = 0;

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0)
		return;
	bool is_known =
		read(fd, text, sizeof(text) - 1) > 0 && parse_number(str_from(text), &before);
	uint64_t size = before + *store->added_size, next_remark = (before / LARGE + 1) * LARGE;

	if (!is_known || size > (quota ?: next_remark))
		size = settle(store, quota, next_remark, reporter);
	snprintf(text, sizeof(text), "%20" PRIu64 "\n", size);
	(void)!pwrite(fd, text, strlen(text), 0);
}
