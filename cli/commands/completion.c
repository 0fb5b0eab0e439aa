/*
 * Shell completion, from the table of commands. Each script finds the command among the words
 * typed so far, then offers its flags after a dash, and otherwise its subcommands or files.
 */
#include "cli/command.h"

#include <stdio.h>

/* A script is its head, an entry for each key and what it offers, and its tail. */
static const struct shell {
	const char *name, *head, *entry_start, *entry_middle, *entry_end, *tail;
} shells[] = {
	{
		.name = "bash",
		.head = "_imgbuild() {\n\tlocal -A offers=(\n",
		.entry_start = "\t\t['",
		.entry_middle = "']='",
		.entry_end = "'\n",
		.tail = "\t)\n"
			"\tlocal path=imgbuild word typed=${COMP_WORDS[COMP_CWORD]} kind=words\n"
			"\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
			"\t\t[[ ${offers[flags $path $word]+known} ]] && path+=\" $word\"\n"
			"\tdone\n"
			"\t[[ $typed == -* ]] && kind=flags\n"
			"\tmapfile -t COMPREPLY < <(compgen -W \"${offers[$kind $path]}\" -- "
			"\"$typed\")\n"
			"}\n"
			"complete -o default -F _imgbuild imgbuild\n",
	},
	{
		.name = "zsh",
		.head = "#compdef imgbuild\nlocal -A offers=(\n",
		.entry_start = "\t'",
		.entry_middle = "' '",
		.entry_end = "'\n",
		.tail = ")\n"
			"local route=imgbuild word kind=words\n"
			"for word in ${words[2,CURRENT-1]}; do\n"
			"\t(( ${+offers[flags $route $word]} )) && route+=\" $word\"\n"
			"done\n"
			"[[ $PREFIX == -* ]] && kind=flags\n"
			"compadd -- ${=offers[$kind $route]}\n"
			"[[ $kind == flags ]] || _files\n",
	},
	{
		.name = "fish",
		.head = "function __imgbuild_offers\n\tswitch $argv[1]\n",
		.entry_start = "\tcase '",
		.entry_middle = "'\n\t\tstring split --no-empty -- ' ' '",
		.entry_end = "'\n",
		.tail = "\tend\nend\n"
			"function __imgbuild_complete\n"
			"\tset -l route imgbuild\n"
			"\tfor word in (commandline -opc)[2..]\n"
			"\t\tset -l known (__imgbuild_offers \"flags $route $word\")\n"
			"\t\tset -q known[1]; and set route \"$route $word\"\n"
			"\tend\n"
			"\tset -l kind words\n"
			"\tstring match -q -- '-*' (commandline -ct); and set kind flags\n"
			"\t__imgbuild_offers \"$kind $route\"\n"
			"end\n"
			"complete -c imgbuild -a '(__imgbuild_complete)'\n",
	},
};

/* The words that can follow @route, which is "" at the top. */
static struct strings words_after(struct arena *arena, const struct command_table *commands,
				  const char *route)
{
	struct strings words = { 0 };

	for (size_t i = 0; i < commands->len; i++) {
		struct str rest = str_from(commands->items[i]->name), word;

		if ((!*route || (str_eat_prefix(&rest, route) && str_eat_prefix(&rest, " "))) &&
		    str_next_word(&rest, &word))
			strings_push(arena, &words, str_dup(arena, word));
	}
	strings_sort_unique(&words);
	return words;
}

static struct strings flags_of(struct arena *arena, const struct command *command)
{
	struct strings names = { 0 };

	if (!command) {
		strings_push(arena, &names, "--help");
		return names;
	}
	const struct flags flags = command_flags(arena, command);

	vec_each (flag, &flags)
		strings_pushf(arena, &names, "--%s", flag->name);
	return names;
}

static void write_entries(struct arena *arena, const struct command_table *commands,
			  const struct shell *shell, const char *route)
{
	const struct strings words = words_after(arena, commands, route),
			     flags = flags_of(arena,
					      command_find(commands, *route ? route : "build"));
	const char *gap = *route ? " " : "";

	printf("%swords imgbuild%s%s%s%s%s", shell->entry_start, gap, route, shell->entry_middle,
	       strings_join(arena, &words, " "), shell->entry_end);
	printf("%sflags imgbuild%s%s%s%s%s", shell->entry_start, gap, route, shell->entry_middle,
	       strings_join(arena, &flags, " "), shell->entry_end);
	vec_each (word, &words)
		write_entries(arena, commands, shell,
			      arena_printf(arena, "%s%s%s", route, gap, *word));
}

static bool run(struct app *app, const void *args UNUSED, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(shells); i++) {
		if (!streq(shells[i].name, app->operands.items[0]))
			continue;
		fputs(shells[i].head, stdout);
		write_entries(&app->arena, app->commands, &shells[i], "");
		fputs(shells[i].tail, stdout);
		return true;
	}
	return fail(err, FAULT_USAGE, "the shell must be bash, zsh or fish");
}

const struct command completion_command = {
	.name = "completion",
	.operands = "bash|zsh|fish",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Print a shell's completion script",
	.run = run,
};
