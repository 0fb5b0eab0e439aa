/* Whether a disk is one that the builder exported from the image. */
#include "gate/checks/subject.h"

#include "base/io/file.h"
#include "gate/verify.h"
#include "provenance/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool hash_disk(const char *path, struct digest *out, struct error *err)
{
	AUTO_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO(hasher) hasher = { 0 };
	struct stat info;

	if (fd < 0 && errno == ENOENT) {
		fail(err, FAULT_INPUT, "%s does not exist", path);
		return fail_hint(err, "check the path");
	}
	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", path);
	if (!S_ISREG(info.st_mode) && !S_ISBLK(info.st_mode)) {
		fail(err, FAULT_INPUT, "%s is not a disk", path);
		return fail_hint(err, "name a file or a block device; a folder goes with --rootfs");
	}
	off_t size = lseek(fd, 0, SEEK_END); /* a device's st_size is zero */

	if (size < 0)
		return fail_errno(err, "cannot measure %s", path);
	if (!fd_stream(fd, 0, size, hasher_sink(&hasher), err))
		return fail_within(err, "%s", path);
	*out = hasher_finish(&hasher);
	return true;
}

/* The verdict on the image covers only the manifests that it lists. */
static void check_claimed_manifest(const struct check_results *results, const struct image *image,
				   const cJSON *claim, const char *path)
{
	const char *detail = arena_printf(results->arena, "%s is the image's %s disk for %s", path,
					  json_text(claim, "format") ?: "root",
					  json_text(claim, "platform") ?: "an unnamed platform");

	vec_each (manifest, &image->manifests) {
		if (streq(json_text(claim, "manifest"),
			  digest_name(&manifest->descriptor.blob.digest).text)) {
			check_pass(results, "%s", detail);
			return;
		}
	}
	check_fail(results, "%s, which is not among the platforms being verified", detail);
}

bool verification_check_disk(const struct verification *verification, const char *path,
			     struct error *err)
{
	const struct check_results results = verification_results(verification, "disk");
	struct digest digest;

	if (!verification->root)
		return true;
	struct attestations trusted = subject_require(
		&(struct gate_subject){ .verification = verification, .set = verification->root },
		&results, PREDICATE_DISK, ROLE_BUILDER, "disk statement");

	if (!trusted.len)
		return true;
	if (!hash_disk(path, &digest, err))
		return false;
	vec_each (attestation, &trusted) {
		AUTO_JSON claim = record_predicate(attestation->record);

		if (streq(json_text(claim, "digest"), digest_name(&digest).text)) {
			check_claimed_manifest(&results, verification->image, claim, path);
			return true;
		}
	}
	check_fail(&results, "%s is %s, which is not a signed disk of this image", path,
		   digest_name(&digest).text);
	return true;
}
