/* The exports that are folders: the bare tree, and an OCI runtime bundle around it. */
#include "runtime/export/export.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/io/temporary.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"
#include "runtime/bundle.h"
#include "runtime/export/unenforced.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define BUNDLE_CONFIG "config.json"
#define BUNDLE_ROOT "rootfs"

static bool materialize(struct arena *arena, const struct export *export, const char *path,
			bool keep_owner, struct error *err)
{
	const struct materialize_options writing = { .store = export->store,
						     .jobs = export->jobs,
						     .keep_owner = keep_owner };

	return folder_create(path, err) &&
	       folder_materialize(arena, path, export->tree, &writing, NULL, err);
}

/* A marker would be a file that the image lacks, so no earlier export can be told for ours. */
static bool require_vacant(struct arena *arena, const char *path, struct error *err)
{
	AUTO_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct strings names;

	if (folder < 0 ? errno == ENOENT : folder_list(arena, folder, &names, err) && !names.len)
		return true;
	fail(err, FAULT_SYSTEM, "%s exists, and is not an empty folder", path);
	return fail_hint(err, "remove it, or choose another folder with -o");
}

bool export_dir(struct arena *arena, const struct export *export, const char *path,
		struct error *err)
{
	struct str name = str_from(path);
	char real[PATH_MAX];

	while (name.len > 1 && str_eat_suffix(&name, "/"))
		;
	const char *target = realpath(path, real) ?: str_dup(arena, name);
	AUTO(temporary) temporary = { 0 };

	if (!require_vacant(arena, path, err) || !temporary_create(&temporary, target, err) ||
	    !materialize(arena, export, temporary.path, export->is_rootless, err))
		return false;
	if (rename(temporary.path, target) != 0)
		return fail_errno(err, "cannot create %s", path);
	if (export->is_rootless)
		report(export->reporter, REPORT_WARNING,
		       "without root, every file is yours and loses its setuid bit and "
		       "capabilities; the other formats keep them");
	return true;
}

/* The marker alone would let a bundle replace the very image that it came from. */
static bool require_no_other_output(struct arena *arena, const char *path, struct error *err)
{
	if (!file_exists(path_join(arena, path, OUTPUT_MARKER)) ||
	    file_exists(path_join(arena, path, BUNDLE_CONFIG)))
		return true;
	fail(err, FAULT_SYSTEM, "%s holds the output of another command, not a bundle", path);
	return fail_hint(err, "choose another folder with -o");
}

static const char *const left_to[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = "the caller",
	[LIMIT_OUTPUT] = "the caller",
};

bool export_bundle(struct arena *arena, const struct export *export, const char *path,
		   struct error *err)
{
	struct contract contract;
	const struct bundle bundle = {
		.manifest = export->manifest,
		.tree = export->tree,
		.store = export->store,
		.contract = &contract,
		.root = BUNDLE_ROOT,
		.command = export->command,
		.is_rootless = export->is_rootless,
	};
	AUTO(staging) staging = { 0 };
	AUTO_JSON config = NULL;

	if (!contract_of_image(arena, &export->manifest->config, &contract, err) ||
	    !bundle_config(arena, &bundle, &config, err))
		return false;
	if (!require_no_other_output(arena, path, err) || !staging_begin(&staging, path, err))
		return false;
	/* The tree may hold setuid programs, which other users of the host must not reach. */
	if (chmod(staging.path, 0700) != 0)
		return fail_errno(err, "cannot protect %s", path);
	export_warn_unenforced(export, &contract, "an OCI runtime", left_to);
	return materialize(arena, export, path_join(arena, staging.path, BUNDLE_ROOT), false,
			   err) &&
	       file_create(path_join(arena, staging.path, BUNDLE_CONFIG),
			   json_print_indented(arena, config), 0666, err) &&
	       staging_commit(&staging, err);
}
