/* An image in the forms that sandboxes and orchestrators take. */
#pragma once

#include "oci/image/image.h"
#include "runtime/contract.h"
#include "runtime/export/disk.h"

struct export
{
	const struct image *image;
	const struct manifest *manifest; /* the platform to export */
	const struct store *store;
	unsigned jobs;
	struct reporter *reporter;
	bool is_rootless; /* the caller is not root on the host */

	/* Each matters only to formats that take its option. */
	const char *repository, *tag; /* EXPORT_NAME */
	struct strings command;	      /* EXPORT_COMMAND; empty means the image's own */
	const char *runtime_class;    /* EXPORT_POD; or NULL */
	struct strings claims;	      /* EXPORT_POD; "PATH=CLAIM" */
	uint64_t disk_size;	      /* EXPORT_SIZE; zero means just large enough */

	/* Set while writing. */
	const struct tree *tree;
	const char *maker; /* the program that made a disk */
};

enum export_option {
	EXPORT_NAME = 1,
	EXPORT_COMMAND = 2,
	EXPORT_POD = 4,
	EXPORT_SIZE = 8,
	EXPORT_KEY = 16,
};

typedef bool export_file_writer(struct arena *arena, const struct export *export, struct sink sink,
				struct error *err);
typedef bool export_folder_writer(struct arena *arena, const struct export *export,
				  const char *path, struct error *err);

/* Each has one of the two writers, or is a disk. */
struct export_format {
	const char *name;
	export_file_writer *write_file;
	export_folder_writer *write_folder; /* puts the folder in place in one step */
	const struct disk_format *disk;
	unsigned options;
	bool needs_root; /* call isolation_become_root() first */
	bool is_text;
};

/* Fails with FAULT_USAGE, listing the formats. @name may be NULL. */
MUST_CHECK bool export_format_find(const char *name, const struct export_format **out,
				   struct error *err);

/* Both check every layer against the image's digest first. */
MUST_CHECK bool export_write_file(struct arena *arena, struct export *export,
				  const struct export_format *format, struct sink sink,
				  struct error *err);
MUST_CHECK bool export_write_folder(struct arena *arena, struct export *export,
				    const struct export_format *format, const char *path,
				    struct error *err);

/* The formats' own writers. */
export_file_writer export_tar, export_docker_archive, export_kubernetes;
export_folder_writer export_dir, export_bundle;
