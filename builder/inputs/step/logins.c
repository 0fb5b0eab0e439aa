#include "builder/inputs/step/logins.h"

#include "base/text/path.h"
#include "mirrors/recorder/tools.h"

#define SUDO_FOLDER "/etc/sudoers.d"
#define PROFILE_FOLDER "/etc/profile.d"
#define SEPARATORS "\n;&|(`"

static bool names_program(struct str words, const char *program)
{
	const struct strings keywords = STRINGS("!", "{", "do", "else", "exec", "if", "then");
	AUTO(arena) scratch = { 0 };

	for (struct str word; str_next_word(&words, &word);) {
		const char *text = str_dup(&scratch, word);

		if (!strchr(text, '=') && !strings_contain(&keywords, text))
			return streq(path_name(text), program);
	}
	return false;
}

/* As a command, and not as in `apt-get install sudo`. */
static bool starts(const struct sandbox_command *command, const char *program)
{
	vec_each (argument, &command->argv)
		for (struct str rest = str_from(*argument); rest.len; str_take(&rest, SEPARATORS))
			if (names_program(str_take_until(&rest, SEPARATORS), program))
				return true;
	return false;
}

static void add_file(struct arena *arena, struct sandbox_command *command, const char *path,
		     uint32_t mode, struct buf *text)
{
	struct sandbox_mounts mounts = { 0 };

	vec_each (mount, &command->mounts)
		vec_push(arena, &mounts, *mount);
	vec_push(arena, &mounts,
		 { .kind = MOUNT_FILE,
		   .target = path,
		   .mode = mode,
		   .content = buf_keep(arena, text),
		   .holds_no_secret = true });
	command->mounts = mounts;
}

void logins_keep_variables(struct arena *arena, const struct tree *tree,
			   struct sandbox_command *command)
{
	const struct strings roots = STRINGS("", "0", "root", "0:0", "root:root");
	bool is_root = strings_contain(&roots, command->user ?: "");
	struct strings variables = { 0 };
	AUTO(buf) sudoers = { 0 };
	AUTO(buf) profile = { 0 };

	tools_set_variables(arena, SANDBOX_PRIVATE, &variables);
	buf_puts(&sudoers,
		 "Defaults env_keep += \"SOURCE_DATE_EPOCH PYTHONHASHSEED GIT_*_DATE\"\n");
	vec_each (pair, &variables) {
		buf_printf(&sudoers, "Defaults env_keep += \"%.*s\"\n", (int)strcspn(*pair, "="),
			   *pair);
		buf_printf(&profile, "export %s\n", *pair);
	}
	/* An installer that another user runs often calls sudo by itself. */
	if (starts(command, "sudo") || (!is_root && tree_follow(tree, SUDO_FOLDER)))
		add_file(arena, command, SUDO_FOLDER "/imgbuild", 0440, &sudoers);
	if (starts(command, "su") || starts(command, "runuser"))
		add_file(arena, command, PROFILE_FOLDER "/imgbuild.sh", 0644, &profile);
}
