#include "mirrors/recorder/ledger.h"

#include "mirrors/recorder/upstream.h"

#include <fcntl.h>
#include <unistd.h>

/* A body that has taken this long is passed on as it comes, before the step's tool gives up. */
#define STREAM_AFTER_SECONDS 1

enum entry_state {
	ENTRY_WAITING,
	ENTRY_ANSWERED,
	ENTRY_FAILED
};

struct entry {
	struct ledger *ledger;
	enum entry_state state;
	struct answer answer;
	bool is_used;
	const char *accept;

	/* The body while it arrives. A new try makes a new file. */
	const char *file_name, *media_type;
	uint64_t size, arrived;
};

struct ledger {
	const struct store *store;
	const struct fetcher *fetcher;
	pthread_mutex_t mutex;
	pthread_cond_t queued, progressed;
	struct arena arena;
	struct map entries;
	struct error failure;

	/* Threads that last keep their connections open. */
	VEC(struct entry *) queue;
	size_t taken, thread_count, idle;
	pthread_t threads[FETCH_THREADS];
	bool is_closing, is_abandoned;
};

struct held {
	pthread_mutex_t *mutex;
};

static struct held hold(struct ledger *ledger)
{
	pthread_mutex_lock(&ledger->mutex);
	return (struct held){ &ledger->mutex };
}

static void held_release(struct held *held)
{
	pthread_mutex_unlock(held->mutex);
}

static struct entry *find_entry(const struct ledger *ledger, const struct answer *asked)
{
	AUTO(arena) scratch = { 0 };

	return map_get(&ledger->entries, answer_key(&scratch, asked));
}

static struct entry *add_entry(struct ledger *ledger, const struct answer *answer,
			       enum entry_state state)
{
	struct entry *entry = arena_new(&ledger->arena, struct entry);

	*entry = (struct entry){ .ledger = ledger,
				 .state = state,
				 .answer = answer_copy(&ledger->arena, answer) };
	map_put(&ledger->arena, &ledger->entries, answer_key(&ledger->arena, answer), entry);
	return entry;
}

struct ledger *ledger_new(const struct store *store, const struct fetcher *fetcher,
			  const struct answers *known)
{
	struct ledger *ledger = heap_alloc(sizeof(*ledger));

	*ledger = (struct ledger){ .store = store,
				   .fetcher = fetcher,
				   .mutex = PTHREAD_MUTEX_INITIALIZER,
				   .queued = PTHREAD_COND_INITIALIZER,
				   .progressed = PTHREAD_COND_INITIALIZER };
	vec_each (answer, known)
		add_entry(ledger, answer, ENTRY_ANSWERED);
	return ledger;
}

const struct answer *ledger_find(struct ledger *ledger, const struct answer *asked)
{
	AUTO(held) held = hold(ledger);
	struct entry *entry = find_entry(ledger, asked);

	if (!entry || entry->state != ENTRY_ANSWERED)
		return NULL;
	entry->is_used = true;
	return &entry->answer;
}

const struct answer *ledger_add(struct ledger *ledger, const struct answer *answer)
{
	AUTO(held) held = hold(ledger);
	struct entry *entry =
		find_entry(ledger, answer) ?: add_entry(ledger, answer, ENTRY_ANSWERED);

	entry->is_used = true;
	return &entry->answer;
}

void ledger_note_failure(struct ledger *ledger, struct error *err)
{
	AUTO(held) held = hold(ledger);

	if (!ledger->failure.fault && !ledger->is_abandoned)
		error_move(&ledger->failure, err);
}

static void body_begins(void *context, const char *file_name, const char *media_type, uint64_t size)
{
	struct entry *entry = context;
	AUTO(held) held = hold(entry->ledger);

	entry->file_name = arena_strdup(&entry->ledger->arena, file_name);
	entry->media_type = arena_strdup(&entry->ledger->arena, media_type);
	entry->size = size;
	entry->arrived = 0;
}

static bool body_grows(void *context, uint64_t size)
{
	struct entry *entry = context;
	AUTO(held) held = hold(entry->ledger);

	entry->arrived = size;
	pthread_cond_broadcast(&entry->ledger->progressed);
	return !entry->ledger->is_abandoned;
}

static void download(struct ledger *ledger, struct entry *entry)
{
	const struct upstream_watcher watcher = { .begin = body_begins,
						  .grow = body_grows,
						  .context = entry };
	struct answer answer = entry->answer;
	AUTO(arena) scratch = { 0 };
	AUTO(error) err = { 0 };
	bool answered =
		upstream_ask(&scratch, ledger->fetcher, entry->accept, &watcher, &answer, &err);

	if (!answered)
		ledger_note_failure(ledger, &err);
	AUTO(held) held = hold(ledger);

	entry->answer = answer_copy(&ledger->arena, &answer);
	entry->state = answered ? ENTRY_ANSWERED : ENTRY_FAILED;
	pthread_cond_broadcast(&ledger->progressed);
}

static struct entry *take_queued(struct ledger *ledger)
{
	AUTO(held) held = hold(ledger);

	ledger->idle++;
	while (ledger->taken == ledger->queue.len && !ledger->is_closing)
		pthread_cond_wait(&ledger->queued, &ledger->mutex);
	ledger->idle--;
	if (ledger->is_abandoned || ledger->taken == ledger->queue.len)
		return NULL;
	return ledger->queue.items[ledger->taken++];
}

static void *work(void *ledger)
{
	for (struct entry *entry; (entry = take_queued(ledger));)
		download(ledger, entry);
	return NULL;
}

static bool enqueue(struct ledger *ledger, const struct answer *asked, const char *accept,
		    struct entry **out, struct error *err)
{
	bool needs_thread = ledger->queue.len - ledger->taken >= ledger->idle;

	if (ledger->entries.used >= MAX_ANSWERS)
		return fail(err, FAULT_INPUT, "it makes more than %d requests", MAX_ANSWERS);
	if (needs_thread && ledger->thread_count < FETCH_THREADS &&
	    pthread_create(&ledger->threads[ledger->thread_count], NULL, work, ledger) == 0)
		ledger->thread_count++;
	if (!ledger->thread_count)
		return fail(err, FAULT_SYSTEM, "cannot start a thread");
	*out = add_entry(ledger, asked, ENTRY_WAITING);
	(*out)->accept = arena_strdup(&ledger->arena, accept);
	vec_push(&ledger->arena, &ledger->queue, *out);
	pthread_cond_signal(&ledger->queued);
	return true;
}

struct reader {
	const struct entry *entry;
	const char *file_name;
	int fd;
};

/* The last byte waits until the whole body is accepted. */
static ssize_t read_arriving(void *context, uint64_t offset, char *bytes, size_t room)
{
	const struct reader *reader = context;
	const struct entry *entry = reader->entry;
	struct ledger *ledger = entry->ledger;
	AUTO(held) held = hold(ledger);

	while (entry->state == ENTRY_WAITING && entry->arrived <= offset + 1 &&
	       !ledger->is_abandoned)
		pthread_cond_wait(&ledger->progressed, &ledger->mutex);
	if (entry->state == ENTRY_FAILED || entry->file_name != reader->file_name ||
	    ledger->is_abandoned)
		return -1;
	uint64_t ready = entry->arrived - offset - (entry->state == ENTRY_WAITING);

	return pread(reader->fd, bytes, ready < room ? ready : room, (off_t)offset);
}

/* A page is held back, since it may yet turn out to be a redirect. */
static bool start_stream(struct arena *arena, const struct entry *entry,
			 struct server_reply *stream)
{
	const char *type = entry->media_type ?: "";
	struct reader *reader = arena_new(arena, struct reader);

	if (!entry->file_name || strstr(type, "html") || strstr(type, "pypi.simple"))
		return false;
	stream->fd = openat(entry->ledger->store->work.fd, entry->file_name, O_RDONLY | O_CLOEXEC);
	if (stream->fd < 0)
		return false;
	*reader =
		(struct reader){ .entry = entry, .file_name = entry->file_name, .fd = stream->fd };
	stream->status = 200;
	stream->size = entry->size;
	stream->read = read_arriving;
	stream->context = reader;
	if (*type)
		strings_pushf(arena, &stream->headers, "content-type=%s", type);
	return true;
}

bool ledger_download(struct arena *arena, struct ledger *ledger, const struct answer *asked,
		     const char *accept, const struct answer **out, struct server_reply *stream,
		     struct error *err)
{
	AUTO(held) held = hold(ledger);
	struct entry *entry = find_entry(ledger, asked);
	struct timespec deadline;

	*out = NULL;
	if (!entry && !enqueue(ledger, asked, accept, &entry, err))
		return false;
	entry->is_used = true;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += STREAM_AFTER_SECONDS;
	while (entry->state == ENTRY_WAITING && !ledger->is_abandoned) {
		if (!pthread_cond_clockwait(&ledger->progressed, &ledger->mutex, CLOCK_MONOTONIC,
					    &deadline))
			continue;
		if (stream && entry->state == ENTRY_WAITING && start_stream(arena, entry, stream))
			return true;
		deadline.tv_sec += STREAM_AFTER_SECONDS;
	}
	if (entry->state != ENTRY_ANSWERED)
		return fail(err, FAULT_UNAVAILABLE, "%s",
			    ledger->failure.message ?: "the step has ended");
	*out = &entry->answer;
	return true;
}

void ledger_abandon(struct ledger *ledger)
{
	AUTO(held) held = hold(ledger);

	ledger->is_abandoned = true;
	pthread_cond_broadcast(&ledger->progressed);
}

static void join_threads(struct ledger *ledger)
{
	pthread_mutex_lock(&ledger->mutex);
	ledger->is_closing = true;
	pthread_cond_broadcast(&ledger->queued);
	pthread_mutex_unlock(&ledger->mutex);
	for (; ledger->thread_count; ledger->thread_count--)
		pthread_join(ledger->threads[ledger->thread_count - 1], NULL);
}

bool ledger_close(struct arena *arena, struct ledger *ledger, struct answers *used,
		  struct error *err)
{
	size_t cursor = 0;

	join_threads(ledger);
	*used = (struct answers){ 0 };
	for (const struct entry *entry; (entry = map_next(&ledger->entries, &cursor));)
		if (entry->is_used && entry->state == ENTRY_ANSWERED)
			vec_push(arena, used, answer_copy(arena, &entry->answer));
	if (!ledger->failure.fault)
		return true;
	error_move(err, &ledger->failure);
	return false;
}

void ledger_free(struct ledger *ledger)
{
	join_threads(ledger);
	error_release(&ledger->failure);
	arena_release(&ledger->arena);
	free(ledger);
}
