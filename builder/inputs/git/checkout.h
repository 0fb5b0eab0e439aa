/* One commit's files on their way into an image, and what they need besides. */
#pragma once

#include "builder/inputs/source_table.h"
#include "mirrors/git/git.h"

/* A [[git]] table, or a submodule beneath one. */
struct checkout {
	struct source_table source;
	const char *ref;
	struct strings excluded;	   /* patterns, as paths in the image */
	const struct git_history *history; /* NULL for only the files */
	unsigned depth;			   /* zero for a table */
};

struct checkouts {
	VEC_OF(struct checkout);
};

struct checkout_file {
	const struct tree_entry *entry; /* with its path in the repository */
	struct digest lfs_object;	/* what it stands for, if it is an LFS pointer */
};

/* A submodule at whose place the recipe puts a [[git]] of its own. */
struct supplied_module {
	const struct checkout *table;
	const char *commit; /* that the parent asks for */
};

struct checkout_contents {
	VEC(struct checkout_file) files;
	struct checkouts submodules; /* those that no table supplies */
	VEC(struct supplied_module) supplied;
};

/* As a pin's "history" has it: "all", a number of commits, or NULL. */
const char *checkout_history_text(struct arena *arena, const struct checkout *checkout);

/* Whether @pin is for its mirror, repository and ref. */
bool checkout_has_source(const struct checkout *checkout, const struct pin *pin);
/* The pin for those and for its history, or NULL. One with its name is preferred. */
const struct pin *checkout_find_pin(const struct pins *pins, const struct checkout *checkout);

/*
 * Reads @pin's archive, fetching it if need be, and leaves out what is excluded. Fails with
 * FAULT_REJECTED if it is of another commit than the pin states, and with FAULT_INPUT on a
 * submodule that neither lies on the same mirror nor is supplied by one of @tables.
 */
MUST_CHECK bool checkout_read(struct arena *arena, const struct build_context *ctx,
			      const struct checkouts *tables, const struct checkout *checkout,
			      const struct pin *pin, struct checkout_contents *out,
			      struct error *err);

/* Fails with FAULT_INPUT, saying how to supply an LFS pointer's file. */
bool checkout_fail_lfs(const struct checkout *checkout, const struct checkout_file *file,
		       struct error *err);
