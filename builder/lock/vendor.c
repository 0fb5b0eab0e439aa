#include "builder/lock/vendor.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/memory/map.h"
#include "base/text/path.h"
#include "builder/prefetch.h"
#include "mirrors/fetch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct vendor {
	const struct store *store;
	const char *files; /* the folder that holds them */
	struct temporary incoming;
	struct pins pins;
	bool *is_present;
};

static void vendor_release(struct vendor *vendor)
{
	temporary_release(&vendor->incoming);
}

static bool holds(int fd, const struct blob *blob, struct error *err)
{
	struct digest found;
	struct stat info;

	if (fstat(fd, &info) != 0)
		return fail_errno(err, "cannot examine a file");
	return digest_of_file(fd, info.st_size, &found, err) &&
	       digest_expect(&blob->digest, &found, err);
}

static bool look_for(void *context, size_t index, struct error *err UNUSED)
{
	struct vendor *vendor = context;
	const struct blob *file = &vendor->pins.items[index].file;
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	AUTO_FD fd = open(path_join(&scratch, vendor->files, digest_hex(&file->digest).text),
			  O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	vendor->is_present[index] = fd >= 0 && holds(fd, file, &ignored);
	return true;
}

/* This may become the only copy, so it shares no inode with the store, and is read back. */
static bool copy_in(void *context, size_t index, struct error *err)
{
	const struct vendor *vendor = context;
	const struct pin *pin = &vendor->pins.items[index];
	struct digest_text name = digest_hex(&pin->file.digest);
	AUTO(arena) scratch = { 0 };
	const char *path = path_join(&scratch, vendor->files, name.text);
	AUTO_FD fd =
		openat(vendor->incoming.fd, name.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(err, "cannot write to %s", vendor->files);
	if (!store_stream(vendor->store, &pin->file, fd_sink(&fd), err))
		return fail_within(err, "%s", path);
	if (!holds(fd, &pin->file, err)) {
		error_set_hint(err, "the cache may be damaged; run `imgbuild cache verify`");
		return fail_within(err, "package \"%s\"", pin->name);
	}
	return (fsync(fd) == 0 && renameat(vendor->incoming.fd, name.text, AT_FDCWD, path) == 0) ||
	       fail_errno(err, "cannot write %s", path);
}

struct pins vendor_distinct_files(struct arena *arena, const struct pins *pins)
{
	struct pins distinct = { 0 };
	struct map seen = { 0 };

	vec_each (pin, pins)
		if (pin_is_fetched(pin) &&
		    map_add(arena, &seen, arena_strdup(arena, digest_hex(&pin->file.digest).text)))
			vec_push(arena, &distinct, *pin);
	return distinct;
}

bool vendor_pins(const struct build_context *ctx, const struct pins *pins, const char *folder,
		 struct vendoring *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(vendor) vendor = { ctx->store, path_join(&scratch, folder, VENDOR_FILES),
				.pins = vendor_distinct_files(&scratch, pins),
				.is_present = arena_array(&scratch, bool, pins->len) };
	struct pins missing = { 0 };

	if (file_exists(path_join(&scratch, folder, OUTPUT_MARKER))) {
		fail(err, FAULT_SYSTEM, "%s is an output folder, which the next build replaces",
		     folder);
		return fail_hint(err, "choose another folder with -o");
	}
	if (!pool_run(ctx->jobs, vendor.pins.len, look_for, &vendor, err))
		return false;
	*out = (struct vendoring){ .files = vendor.pins.len };
	vec_each (pin, &vendor.pins) {
		out->size += pin->file.size;
		if (vendor.is_present[pin - vendor.pins.items])
			continue;
		out->added++;
		out->added_size += pin->file.size;
		vec_push(&scratch, &missing, *pin);
	}
	vendor.pins = missing;
	if (!prefetch_all(ctx, &missing, err) || !folder_create(vendor.files, err))
		return false;
	if (!missing.len)
		return true;
	return temporary_create(&vendor.incoming, vendor.files, err) &&
	       pool_run(FETCH_THREADS, missing.len, copy_in, &vendor, err);
}
