/* What each filesystem gives to disk.c, and gets from it. */
#pragma once

#include "base/io/process.h"
#include "runtime/export/disk.h"

/* Within the job's folder. Fixed names keep the host's paths out of the programs' parsers. */
#define DISK_ROOT "root"
#define DISK_FILE "disk"

struct disk_job {
	struct arena *arena;
	const struct disk_format *format;
	const struct disk_settings *settings;
	const struct tree *tree;
	struct entries entries;
	const char *folder;
	const char *uuid;
};

struct disk_format {
	const char *program, *package;
	/* Turns DISK_ROOT into DISK_FILE. @banner gets some output that starts with a version. */
	bool (*make)(const struct disk_job *job, struct str *banner, struct error *err);
};

/* @argv, ready to run in the job's folder with none of the caller's environment. */
struct process disk_process(const struct disk_job *job, struct strings argv);
/* Runs such a process, which must succeed. @output may be NULL. */
MUST_CHECK bool disk_run(const struct disk_job *job, struct strings argv, struct str *output,
			 struct error *err);
