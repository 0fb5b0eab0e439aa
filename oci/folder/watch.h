/* Which paths in a folder are touched, as inotify(7) tells it. Not thread-safe. */
#pragma once

#include "base/memory/map.h"

struct folder_watch {
	struct arena arena;
	const char *root;
	int fd;
	struct map folders; /* their paths, by watch descriptor */
	struct arena events_arena;
	struct map events; /* of struct watch_event, by path */
	bool has_missed;   /* some of them */
};

/* All that happened to one path. */
struct watch_event {
	const char *path;
	bool is_replaced; /* created, removed, moved, or opened for writing */
	bool has_new_metadata;
	bool is_read; /* or its atime was set */
};

/* False, with nothing to release, if this user may watch nothing more. */
bool folder_watch_open(struct folder_watch *watch, const char *root);
void folder_watch_release(struct folder_watch *watch);
/* Watches what is directly in the folder at @path, "/" for the root. False as above. */
bool folder_watch_add(struct folder_watch *watch, const char *path);
/* Takes the kernel's events. Its queue is short, so call this often while they come. */
void folder_watch_poll(struct folder_watch *watch);
/* Forgets all that has happened so far. */
void folder_watch_clear(struct folder_watch *watch);
