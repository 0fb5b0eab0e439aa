/* `owner` in a table of packages: what it installed goes to a user, who can then install more. */
#pragma once

#include "builder/inputs/input.h"

struct owned_paths {
	struct strings trees;	/* with all beneath them */
	struct strings entries; /* alone */
};

/*
 * Does nothing unless @table has an "owner", which its parser has read with TOML_USER. Call it
 * after adding the table's own operation. What the recipe's files and checkouts put there stays
 * as they say.
 */
void scope_add_owner(const struct table_scope *scope, const struct toml *table,
		     const struct owned_paths *paths);

/*
 * For the place after [apt]. An owner is a user of [[user]], of the base or of a Debian package, so
 * any other is refused there, before the tables that name one are installed.
 */
table_parser owners_check_early;
