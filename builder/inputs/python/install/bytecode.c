#include "builder/inputs/python/install/bytecode.h"

#include "base/pool.h"
#include "base/text/path.h"
#include "builder/inputs/python/install/private_file.h"
#include "builder/inputs/python/install/toolchain.h"

#include <inttypes.h>

/* Of source. Changing it, or the script, changes the output, and so needs a new KEY_NAME. */
#define BATCH_SIZE (6 * MIB)
#define KEY_NAME "bytecode 2"
#define FIRST_HASHING_MINOR 7

/* Otherwise the heap is handed back after each module, and faulted in again for the next. */
#define KEEP_THE_HEAP                                                                        \
	"GLIBC_TUNABLES=glibc.malloc.top_pad=16777216:glibc.malloc.trim_threshold=67108864:" \
	"glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1"

/*
 * Reads "SIZE PATH\n" and the source of each module, and writes "SIZE\n" and its .pyc file to the
 * file that argv[1] names. It imports only what is built in. Flags of 3 mean "check the hash".
 */
static const char compiler[] =
	"import _imp, _warnings, gc, marshal, sys\n"
	"from _frozen_importlib_external import MAGIC_NUMBER as magic\n"
	"gc.disable()\n"
	"_warnings.filters.insert(0, ('ignore', None, Warning, None, 0))\n"
	"sources = sys.stdin.buffer\n"
	"with open(sys.argv[1], 'wb') as output:\n"
	"    for line in sources:\n"
	"        size, path = line[:-1].decode('utf-8', 'surrogateescape').split(' ', 1)\n"
	"        source = sources.read(int(size))\n"
	"        try:\n"
	"            code = marshal.dumps(compile(source, path, 'exec', dont_inherit=True))\n"
	"        except (SyntaxError, ValueError, RecursionError, MemoryError):\n"
	"            output.write(b'0\\n')\n"
	"            continue\n"
	"        digest = _imp.source_hash(int.from_bytes(magic, 'little'), source)\n"
	"        output.write(b'%d\\n' % (16 + len(code)) + magic + b'\\3\\0\\0\\0' + digest + "
	"code)\n";

struct batch {
	const struct wheel *wheel;
	struct cache_entry *entry;
	struct entries modules;
	uint64_t size;
	struct arena arena;
	struct entries compiled;
};

struct compilation {
	struct image_state *state;
	const struct venv *venv;
	struct toolchain toolchain;
	struct sandbox sandbox;
	VEC(struct batch) batches;

	_Atomic size_t done;
};

static void compilation_release(struct compilation *job)
{
	sandbox_release(&job->sandbox);
	vec_each (batch, &job->batches)
		arena_adopt(job->state->arena, &batch->arena);
}

static bool is_module(const struct venv *venv, const struct tree_entry *file)
{
	return ends_with(file->path, ".py") && path_is_within(file->path, venv->site_packages);
}

static const char *cache_path(struct arena *arena, const struct venv *venv, const char *module)
{
	const char *name = path_name(module);

	return arena_printf(arena, "%.*s__pycache__/%.*s.cpython-3%u.pyc", (int)(name - module),
			    module, (int)(strlen(name) - strlen(".py")), name, venv->target->minor);
}

static bool write_sources(const struct store *store, const struct batch *batch, struct buf *out,
			  struct error *err)
{
	buf_reserve(out, 2 * batch->size); /* growing would leave a trail of smaller copies */
	vec_each (module, &batch->modules) {
		buf_printf(out, "%" PRIu64 " %s\n", (*module)->content.size, (*module)->path);
		if (!content_stream(store, *module, buf_sink(out), err))
			return false;
	}
	return true;
}

static bool store_bytecode(const struct compilation *job, struct batch *batch, struct str output,
			   struct error *err)
{
	AUTO(pack) pack = { .writer.store = job->state->ctx->store };

	vec_each (module, &batch->modules) {
		struct str line;
		uint64_t size;

		if (!str_next_line(&output, &line) || !str_to_uint(line, 10, &size) ||
		    size > output.len)
			return fail(err, FAULT_STEP, "the interpreter wrote no result for %s",
				    (*module)->path);
		if (!size)
			continue;
		struct tree_entry *file = arena_new(&batch->arena, struct tree_entry);

		*file = (struct tree_entry){ cache_path(&batch->arena, job->venv, (*module)->path),
					     (*module)->origin, S_IFREG | 0644 };
		if (!sink_write(pack_sink(&pack), output.ptr, size, err))
			return false;
		pack_end_file(&pack, file);
		vec_push(&batch->arena, &batch->compiled, file);
		output = str_skip(output, size);
	}
	return pack_commit(&pack, err);
}

static bool run_compiler(const struct compilation *job, size_t index, struct buf *output,
			 struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) sources = { 0 };
	const char *result = arena_printf(&scratch, SANDBOX_PRIVATE "/%zu", index);

	if (!write_sources(job->state->ctx->store, &job->batches.items[index], &sources, err))
		return false;
	const struct sandbox_command command = { STRINGS(job->toolchain.python, "-BsS", "-Xutf8",
							 "-c", compiler, result),
						 job->toolchain.env, .input = buf_str(&sources) };

	if (!sandbox_run(&job->sandbox, &command, err))
		return false;
	buf_release(&sources);
	buf_reserve(output, 4 * job->batches.items[index].size);
	return private_file_take(&job->sandbox, result, GIB, buf_sink(output), err);
}

static bool compile_batch(void *context, size_t index, struct error *err)
{
	struct compilation *job = context;
	struct batch *batch = &job->batches.items[index];
	AUTO(buf) output = { 0 };

	if (!run_compiler(job, index, &output, err) ||
	    !store_bytecode(job, batch, buf_str(&output), err))
		return fail_within(err, "compiling the bytecode of \"%s\"",
				   batch->wheel->pin->name);
	report(job->state->ctx->reporter, REPORT_PROGRESS, "compiling bytecode: %zu%%",
	       ++job->done * 100 / job->batches.len);
	return true;
}

static struct digest cache_key(const struct compilation *job, const struct digest *toolchain,
			       const struct wheel *wheel)
{
	AUTO(hasher) hasher = { 0 };

	image_state_begin_key(&hasher, job->state, KEY_NAME);
	hasher_add_digest(&hasher, toolchain);
	hasher_add_text(&hasher, wheel_origin(wheel)->name);
	vec_each (file, &wheel->files) {
		if (!is_module(job->venv, *file))
			continue;
		hasher_add_text(&hasher, (*file)->path);
		hasher_add_digest(&hasher, &(*file)->content.digest);
	}
	return hasher_finish(&hasher);
}

static void add_batches(struct compilation *job, struct cache_entry *entry)
{
	const struct wheel *wheel = entry->subject;
	struct arena *arena = job->state->arena;
	struct batch *batch = NULL;

	vec_each (file, &wheel->files) {
		if (!is_module(job->venv, *file))
			continue;
		if (!batch || batch->size >= BATCH_SIZE) {
			vec_push(arena, &job->batches, { .wheel = wheel, .entry = entry });
			batch = &job->batches.items[job->batches.len - 1];
		}
		vec_push(arena, &batch->modules, *file);
		batch->size += (*file)->content.size;
	}
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct batch *)b)->size, ((const struct batch *)a)->size);
}

static bool compile_wheels(void *context, const struct cache_misses *misses, struct error *err)
{
	struct compilation *job = context;
	struct image_state *state = job->state;

	vec_each (entry, misses)
		add_batches(job, *entry);
	if (!job->batches.len)
		return true;
	vec_sort(&job->batches, largest_first);
	if (!sandbox_open(&job->sandbox, &state->sandbox, job->toolchain.tree, err) ||
	    !pool_run(state->ctx->jobs, job->batches.len, compile_batch, job, err))
		return false;
	vec_each (batch, &job->batches)
		vec_each (file, &batch->compiled)
			vec_push(state->arena, &batch->entry->result.written, *file);
	return true;
}

bool bytecode_add(struct image_state *state, const struct venv *venv, struct wheels *wheels,
		  struct error *err)
{
	AUTO(phase) phase = phase_begin(state->ctx->reporter, "compiling bytecode");
	AUTO(compilation) job = { .state = state, .venv = venv };
	VEC(struct cache_entry) entries = { 0 };
	AUTO(arena) scratch = { 0 };

	/* Until then bytecode went by a file's time alone. */
	if (venv->target->minor < FIRST_HASHING_MINOR)
		return true;
	if (!toolchain_extract(state->arena, state->ctx->store, state->tree, venv->target,
			       &job.toolchain, err))
		return false;
	const struct digest toolchain = tree_digest(job.toolchain.tree);

	strings_push(state->arena, &job.toolchain.env, "PYTHONHASHSEED=0");
	strings_push(state->arena, &job.toolchain.env, KEEP_THE_HEAP);
	vec_each (wheel, wheels)
		vec_push(&scratch, &entries,
			 { .label = arena_printf(&scratch, "bytecode of %s", wheel->pin->name),
			   .key = cache_key(&job, &toolchain, wheel),
			   .subject = wheel });
	if (!cache_get(&scratch, state->cache, entries.items, entries.len, compile_wheels, &job,
		       err))
		return false;
	/* Bytecode that a wheel brought along gives way to ours, which is known to match. */
	vec_each (entry, &entries)
		vec_each (file, &entry->result.written)
			if (!tree_add(state->tree, *file, err))
				return false;
	return true;
}
