#include "oci/folder/watch.h"

#include "base/io/file.h"

#include <sys/inotify.h>
#include <unistd.h>

#define MOST_PATHS 250000
/* A write through a mapping has no event, but closing its file has. */
#define REPLACING (IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE)
#define RETOUCHING (IN_ATTRIB | IN_MODIFY)

bool folder_watch_open(struct folder_watch *watch, const char *root)
{
	*watch = (struct folder_watch){ .root = root,
					.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	return watch->fd >= 0;
}

void folder_watch_release(struct folder_watch *watch)
{
	fd_release(&watch->fd);
	arena_release(&watch->events_arena);
	arena_release(&watch->arena);
}

static struct str key_of(const int *descriptor)
{
	return (struct str){ (const char *)descriptor, sizeof(*descriptor) };
}

bool folder_watch_add(struct folder_watch *watch, const char *path)
{
	struct arena *arena = &watch->arena;
	AUTO(buf) whole = { 0 };

	buf_puts(&whole, watch->root);
	buf_puts(&whole, path);
	int descriptor =
		inotify_add_watch(watch->fd, whole.data,
				  REPLACING | RETOUCHING | IN_ACCESS | IN_ONLYDIR | IN_DONT_FOLLOW);

	if (descriptor >= 0)
		map_put_str(arena, &watch->folders,
			    key_of(arena_copy(arena, &descriptor, sizeof(descriptor))),
			    arena_strdup(arena, streq(path, "/") ? "" : path));
	return descriptor >= 0;
}

static void note(struct folder_watch *watch, const struct inotify_event *happened, struct buf *path)
{
	const char *folder = map_get_str(&watch->folders, key_of(&happened->wd));
	struct arena *arena = &watch->events_arena;

	watch->has_missed |= happened->mask & IN_Q_OVERFLOW || watch->events.used > MOST_PATHS;
	/* What happens to a folder itself is also told to its parent, with a name. */
	if (watch->has_missed || !folder || !happened->len)
		return;
	buf_truncate(path, 0);
	buf_puts(path, folder);
	buf_putc(path, '/');
	buf_puts(path, happened->name);
	struct watch_event *event = map_get_str(&watch->events, buf_str(path));

	if (!event) {
		event = arena_new(arena, struct watch_event);
		event->path = buf_keep(arena, path).ptr;
		map_put(arena, &watch->events, event->path, event);
	}
	event->is_replaced |= (happened->mask & REPLACING) != 0;
	event->has_new_metadata |= (happened->mask & RETOUCHING) != 0;
	event->is_read |= (happened->mask & IN_ACCESS) != 0;
}

void folder_watch_poll(struct folder_watch *watch)
{
	_Alignas(struct inotify_event) char queue[64 * KIB];
	AUTO(buf) path = { 0 };

	/* A short read has emptied the queue. Waiting for an empty one could take for ever. */
	for (ssize_t len = sizeof(queue); len > (ssize_t)sizeof(queue) / 2;) {
		len = read(watch->fd, queue, sizeof(queue));
		for (ssize_t at = 0; at < len;) {
			const struct inotify_event *event =
				(const struct inotify_event *)(queue + at);

			note(watch, event, &path);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
}

void folder_watch_clear(struct folder_watch *watch)
{
	watch->has_missed = true; /* so that nothing is noted */
	folder_watch_poll(watch);
	arena_release(&watch->events_arena);
	watch->events = (struct map){ 0 };
	watch->has_missed = false;
}
