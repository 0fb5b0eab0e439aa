/* How a command describes itself, which drives parsing and help. */
#pragma once

#include "cli/app.h"

enum flag_kind {
	FLAG_SWITCH, /* bool */
	FLAG_TEXT,   /* const char * */
	FLAG_LIST,   /* struct strings; may be repeated */
};

struct flag {
	const char *name;
	enum flag_kind kind;
	size_t offset;		/* in the command's arguments */
	const char *value_name; /* "DIR"; NULL for a switch */
	const char *help;
	char letter; /* its short form, if any */
};

/* Which of the shared flags apply to a command, beyond --json, --quiet and --verbose. */
enum {
	USES_CACHE = 1,	    /* --cache, --jobs, --timings */
	USES_MIRRORS = 2,   /* --mirrors, --offline, --fetch-log */
	USES_REGISTRY = 4,  /* --plain-http */
	USES_KEYLESS = 8,   /* --identity-token, --signing-config, --trusted-root */
	USES_IDENTITY = 16, /* --certificate-…, --trusted-root */
};

#define ANY_NUMBER SIZE_MAX

struct command {
	const char *name;     /* one word, or two for a subcommand: "cache gc" */
	const char *operands; /* as the usage line shows them */
	size_t min_operands, max_operands;
	const char *summary;
	const char *details; /* further paragraphs for its --help, or NULL */
	unsigned uses;
	const struct flag *flags; /* ends with a zeroed one; may be NULL */
	size_t args_size;
	/* @args is zeroed, then filled from the flags. The operands are in @app. */
	bool (*run)(struct app *app, const void *args, struct error *err);
	int failure_status; /* replaces the fault as the exit status, if not zero */
};

/* The commands from `first` up to the next group's. */
struct command_group {
	const char *title;
	const struct command *first;
};

struct command_table {
	const struct command *const *items;
	size_t len;
	const struct command_group *groups; /* ends with a zeroed one */
};

/* The shared flags, whose offsets are in `struct app`. */
struct shared_flag {
	unsigned needs; /* any one of these USES_ values, or zero for every command */
	struct flag flag;
};

extern const struct shared_flag shared_flags[];

bool command_takes(const struct command *command, const struct shared_flag *shared);

struct flags {
	VEC_OF(struct flag);
};

/* Its own, then the shared ones that it takes. */
struct flags command_flags(struct arena *arena, const struct command *command);
/* NULL if there is none. */
const struct command *command_find(const struct command_table *commands, const char *name);
/* The title of the group that starts with @command, or NULL. */
const char *command_group_title(const struct command_table *commands,
				const struct command *command);

#define USAGE_OF_BUILD "imgbuild DOCKERFILE|RECIPE [FLAGS]"
#define USAGE_OF_COMMANDS "imgbuild COMMAND [OPERANDS] [FLAGS]"

/* "imgbuild lock RECIPE [NAME...] [FLAGS]" */
const char *command_usage(struct arena *arena, const struct command *command);
/* "-o, --output DIR" */
const char *flag_form(struct arena *arena, const struct flag *flag);
