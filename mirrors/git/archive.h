/* Writing the archive that git.h describes. Others include that. */
#pragma once

#include "mirrors/git/library.h"

struct git_tracked {
	const char *path; /* without a leading slash */
	git_oid id;
	uint32_t mode, size;
	bool is_lfs_pointer;
};

struct git_archiving {
	struct arena *arena;
	git_repository *repository;
	struct store_writer *writer;
	uint64_t max_size, entries;
	VEC(struct git_tracked) tracked; /* what was written of the commit's tree */
};

/* Start with the repository, and an empty writer. Each fails with FAULT_INPUT past `max_size`. */
MUST_CHECK bool git_archive_add_commit(struct git_archiving *job, const git_oid *id,
				       struct error *err);
/* After the commit. Leaves in @history only the tags that it reaches. */
MUST_CHECK bool git_archive_add_history(struct git_archiving *job, const git_oid *id,
					struct git_history *history, struct error *err);
MUST_CHECK bool git_archive_finish(struct git_archiving *job, struct blob *out, struct error *err);

/* @commit is NULL unless the folder is the root or a submodule. */
MUST_CHECK bool git_archive_add_folder(struct git_archiving *job, const char *path,
				       const git_oid *commit, struct error *err);
MUST_CHECK bool git_archive_add_text(struct git_archiving *job, const char *path,
				     struct str content, struct error *err);
MUST_CHECK bool git_archive_add_stored(struct git_archiving *job, const char *path,
				       const struct blob *content, struct error *err);
