#include "sandbox/jail_extras.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

/* A mount needs its file to keep a name, and no other user can open this folder. */
#define FILES "dev/.mounted"

static bool write_file(const char *path, const struct sandbox_mount *wanted)
{
	const struct timespec times[] = { { .tv_sec = TREE_MTIME }, { .tv_sec = TREE_MTIME } };
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd >= 0 &&
	       write(fd, wanted->content.ptr, wanted->content.len) ==
		       (ssize_t)wanted->content.len &&
	       fchown(fd, wanted->uid, wanted->gid) == 0 && fchmod(fd, wanted->mode) == 0 &&
	       futimens(fd, times) == 0 && close(fd) == 0;
}

bool jail_detach_mount(struct jail_mount *mount)
{
	static unsigned count; /* each jail has its own copy */
	char name[] = FILES "/aa";
	const char *source = mount->on_host ?: name;

	if (!mount->on_host) {
		name[sizeof(name) - 3] += count / 26;
		name[sizeof(name) - 2] += count % 26;
		count++;
		if ((mkdir(FILES, 0700) != 0 && errno != EEXIST) ||
		    !write_file(name, mount->wanted))
			return false;
	}
	mount->detached = open_tree(AT_FDCWD, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	return mount->detached >= 0;
}

static bool make_mount_point(const char *target, bool is_folder)
{
	char path[PATH_MAX] = "";

	strncpy(path, target, sizeof(path) - 1);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	return (is_folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) == 0 ||
	       errno == EEXIST;
}

/* A file covers a symlink itself, which may dangle, as /etc/resolv.conf often does. */
bool jail_attach_mount(const struct jail_mount *mount)
{
	const char *target = mount->wanted->target;
	unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | (mount->is_folder ? MOVE_MOUNT_T_SYMLINKS : 0);

	return make_mount_point(target, mount->is_folder) &&
	       move_mount(mount->detached, "", AT_FDCWD, target, flags) == 0;
}

bool jail_seal_mount(const struct jail_mount *mount)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };

	if (mount->wanted->read_only &&
	    mount_setattr(mount->detached, "", AT_EMPTY_PATH, &read_only, sizeof(read_only)) != 0)
		return false;
	return close(mount->detached) == 0;
}

bool jail_mount_terminals(void)
{
	return mkdir("dev/pts", 0755) == 0 && symlink("pts/ptmx", "dev/ptmx") == 0 &&
	       mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
		     "newinstance,ptmxmode=0666,mode=0620,max=256") == 0;
}

/* An address that a URL spells out becomes one more of the loopback interface's. */
static bool claim_address(int control, const struct sockaddr_in *address, size_t number)
{
	struct ifreq alias = { .ifr_name = { 'l', 'o', ':', (char)('a' + number / 26),
					     (char)('a' + number % 26) } };

	if (ntohl(address->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
		return true;
	memcpy(&alias.ifr_addr, address, sizeof(*address));
	return ioctl(control, SIOCSIFADDR, &alias) == 0 || errno == EEXIST;
}

static int open_endpoint(const struct endpoint *endpoint, size_t number)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(endpoint->port),
					     .sin_addr = endpoint->address };
	bool is_stream = endpoint->protocol != PROTOCOL_DNS;
	int fd = socket(AF_INET, (is_stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0);

	if (fd < 0 || !claim_address(fd, &address, number) ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) != 0)
		return -1;
	return !is_stream || listen(fd, SOMAXCONN) == 0 ? fd : -1;
}

struct parcel {
	char byte;
	struct iovec data;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int) * MAX_ENDPOINTS)];
};

static void parcel_init(struct parcel *parcel, size_t count)
{
	*parcel = (struct parcel){
		.data = { .iov_base = &parcel->byte, .iov_len = 1 },
		.message = { .msg_iov = &parcel->data,
			     .msg_iovlen = 1,
			     .msg_control = parcel->control,
			     .msg_controllen = CMSG_SPACE(sizeof(int) * count) },
	};
}

bool jail_send_descriptors(const int *descriptors, size_t count, int channel)
{
	struct parcel parcel;

	parcel_init(&parcel, count);
	struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.message);

	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int) * count),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), descriptors, sizeof(int) * count);
	if (sendmsg(channel, &parcel.message, 0) != 1)
		return false;
	for (size_t i = 0; i < count; i++)
		close(descriptors[i]);
	return true;
}

bool jail_send_sockets(const struct endpoints *endpoints, int channel)
{
	int sockets[MAX_ENDPOINTS];

	for (size_t i = 0; i < endpoints->len; i++)
		if ((sockets[i] = open_endpoint(&endpoints->items[i], i)) < 0)
			return false;
	return jail_send_descriptors(sockets, endpoints->len, channel);
}

bool jail_receive_descriptors(int channel, int *descriptors, size_t count)
{
	struct parcel parcel;
	char peeked[2];

	parcel_init(&parcel, count);
	if (TEMP_FAILURE_RETRY(recv(channel, peeked, sizeof(peeked), MSG_PEEK)) != 1 ||
	    recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC) != 1)
		return false;
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.message);

	if (!rights || rights->cmsg_len != CMSG_LEN(sizeof(int) * count))
		return false;
	memcpy(descriptors, CMSG_DATA(rights), sizeof(int) * count);
	return true;
}
