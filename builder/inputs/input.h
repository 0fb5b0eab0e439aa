/* The tables that a recipe can hold. Each is parsed into operations of a stage. */
#pragma once

#include "builder/inputs/image.h"
#include "builder/inputs/values.h"
#include "builder/state.h"

/* What a table's parser may ask of the recipe around it. */
struct table_scope {
	struct arena *arena;
	struct stage *stage;
	struct stage *late; /* gathers the operations that follow the stage's users and files */
	const char **needs_format_2;	       /* the plan's */
	const struct toml *tables;	       /* all of that stage's */
	const struct image_settings *settings; /* its [image] */

	/* Where the paths of the file that holds @node lead. */
	struct local_root (*local_root)(const struct table_scope *self, const struct toml *node);
	/* Both take a string. They fail with FAULT_INPUT on an unknown name, or on a cycle. */
	bool (*need_stage)(const struct table_scope *self, const struct toml *name,
			   const struct stage **out, struct error *err);
	bool (*need_parent)(const struct table_scope *self, const struct toml *path,
			    const struct plan **out, struct error *err);
};

/* @node is the table, or the array of them. */
typedef bool table_parser(const struct table_scope *scope, const struct toml *node,
			  struct error *err);

table_parser base_parse, apt_parse, conda_parse, python_parse, npm_parse, users_parse, files_parse,
	downloads_parse, git_parse, runs_parse, contract_table_parse, checks_parse;

static inline void scope_add(const struct table_scope *scope, const struct operation_type *type,
			     const void *config, const struct toml *node)
{
	stage_add_operation(scope->arena, scope->stage, type, config,
			    (struct location){ .file = node->file, .line = node->line });
}

/* The same for one that must see what [[user]], [[file]], [[download]] and [[git]] make. */
static inline void scope_add_late(const struct table_scope *scope,
				  const struct operation_type *type, const void *config,
				  const struct toml *node)
{
	stage_add_operation(scope->arena, scope->late, type, config,
			    (struct location){ .file = node->file, .line = node->line });
}

/* Notes that the recipe needs format 2 if @table has one of @keys. */
static inline void scope_note_new_keys(const struct table_scope *scope, const struct toml *table,
				       struct strings keys)
{
	vec_each (key, &keys)
		if (toml_get(table, *key))
			*scope->needs_format_2 =
				arena_printf(scope->arena, "[%s] sets \"%s\"", table->key, *key);
}
