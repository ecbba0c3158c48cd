/* The calls of os/file_calls.h that read, write, map and lock files and pipes, for Windows. */
#include "os/file_calls.h"

#include "os/windows/win32.h"

/* A count of bytes has 32 bits, and a network drive may refuse a very large one. */
#define MAX_TRANSFER (16 * MIB)

/* ---- Reading and writing ---- */

static OVERLAPPED at_offset(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

/* Gives a request an event of its own, so that its thread is not woken by another's. */
static bool add_event(OVERLAPPED *request) {
    request->hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    return check_call(request->hEvent != NULL);
}

/* Waits for a request whose call has returned `is_done`, and closes its event. Returns 0 or the
 * error code. */
static DWORD finish(file_handle file, OVERLAPPED *request, BOOL is_done, DWORD *count) {
    if (is_done || GetLastError() == ERROR_IO_PENDING)
        is_done = GetOverlappedResult(native_handle(file), request, count, TRUE);
    const DWORD code = is_done ? 0 : GetLastError();
    CloseHandle(request->hEvent);
    return code;
}

int64_t cmill_fs_read(file_handle file, void *to, uint64_t size, uint64_t offset) {
    OVERLAPPED request = at_offset(offset);
    if (!add_event(&request)) return -1;
    const BOOL is_done =
        ReadFile(native_handle(file), to, (DWORD)min_u64(size, MAX_TRANSFER), NULL, &request);
    DWORD count = 0;
    const DWORD code = finish(file, &request, is_done, &count);
    if (code == 0 || code == ERROR_HANDLE_EOF) return count;
    errno = cmill_errno_of(code);
    return -1;
}

/* A handle that can write is never overlapped, so the call returns when it is done. */
int64_t cmill_fs_write(file_handle file, const void *from, uint64_t size, uint64_t offset) {
    OVERLAPPED request = at_offset(offset);
    DWORD count;
    const DWORD wanted = (DWORD)min_u64(size, MAX_TRANSFER);
    if (!check_call(WriteFile(native_handle(file), from, wanted, &count, &request))) return -1;
    return count;
}

/* Setting the end claims the room too, unless the file is compressed or sparse. */
bool cmill_fs_reserve(file_handle file, uint64_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (int64_t)size};
    return check_call(
        SetFileInformationByHandle(native_handle(file), FileEndOfFileInfo, &end, sizeof end));
}

/* Windows itself starts copying written data to the disk within seconds. */
void cmill_fs_start_sync(file_handle file, uint64_t size) {
    (void)file;
    (void)size;
}

bool cmill_fs_sync(file_handle file) {
    return check_call(FlushFileBuffers(native_handle(file)));
}

bool cmill_fs_sync_fully(file_handle file) {
    return cmill_fs_sync(file);
}

uint64_t cmill_fs_mapping_step(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwAllocationGranularity;
}

void *cmill_fs_map(file_handle file, uint64_t size, uint64_t offset) {
    if (size == 0) return NULL; /* That would stand for the rest of the file. */
    HANDLE mapping = CreateFileMappingW(native_handle(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!check_call(mapping != NULL)) return NULL;
    void *start = MapViewOfFile(mapping, FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, size);
    check_call(start != NULL);
    CloseHandle(mapping);
    return start;
}

void cmill_fs_unmap(void *start, uint64_t size) {
    (void)size;
    UnmapViewOfFile(start);
}

/* ---- Locks ---- */

/* Nobody else can read or write the bytes that a lock covers, so ours covers one that is far beyond
 * the end of any file. */
#define LOCKED_BYTE (UINT64_C(1) << 62)

static bool lock_range(file_handle file, DWORD kind, uint64_t start, uint64_t size) {
    OVERLAPPED request = at_offset(start);
    if (!add_event(&request)) return false;
    const BOOL is_done = LockFileEx(native_handle(file), kind | LOCKFILE_FAIL_IMMEDIATELY, 0,
                                    (DWORD)size, (DWORD)(size >> 32), &request);
    /* Only an overlapped handle leaves the call pending. */
    DWORD unused, code = is_done ? 0 : GetLastError();
    if (code == ERROR_IO_PENDING)
        code = finish(file, &request, FALSE, &unused);
    else
        CloseHandle(request.hEvent);
    if (code) errno = code == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : cmill_errno_of(code);
    return code == 0;
}

bool cmill_fs_try_lock(file_handle file) {
    return lock_range(file, LOCKFILE_EXCLUSIVE_LOCK, LOCKED_BYTE, 1);
}

/* Other programs lock the first byte, so the test covers every byte. */
bool cmill_fs_is_locked(file_handle file) {
    return !lock_range(file, 0, 0, LOCKED_BYTE + 1) && errno == EWOULDBLOCK;
}

/* ---- Pipes and the standard streams ---- */

file_handle cmill_fs_standard_handle(standard_stream stream) {
    static const DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return our_handle(GetStdHandle(names[stream]));
}

file_handle cmill_fs_open_standard_input(void) {
    HANDLE self = GetCurrentProcess(), copy;
    if (!check_call(DuplicateHandle(self, GetStdHandle(STD_INPUT_HANDLE), self, &copy, 0, FALSE,
                                    DUPLICATE_SAME_ACCESS)))
        return NO_FILE;
    return our_handle(copy);
}

bool cmill_fs_is_at_start(file_handle file) {
    LARGE_INTEGER position = {0};
    return SetFilePointerEx(native_handle(file), position, &position, FILE_CURRENT) &&
           position.QuadPart == 0;
}

/* The shells' >> only moves the position to the end. */
bool cmill_fs_is_appending(file_handle file) {
    (void)file;
    return false;
}

static void CALLBACK cancel_read(void *pipe, BOOLEAN has_fired) {
    (void)has_fired;
    CancelIoEx(pipe, NULL);
}

/* Windows cannot wait for a pipe without reading it. So if the pipe is empty, a timer cancels the
 * read. A console is read without one, since Ctrl-C ends its read anyway. */
int64_t cmill_fs_read_next(file_handle file, void *to, size_t size, int milliseconds) {
    HANDLE handle = native_handle(file), timer = NULL;
    const DWORD type = GetFileType(handle), period = (DWORD)milliseconds;
    LARGE_INTEGER file_size;
    /* Of the regular files that get here, only the empty ones can have overlapped handles. */
    if (type == FILE_TYPE_DISK && GetFileSizeEx(handle, &file_size) && file_size.QuadPart == 0)
        return 0;
    DWORD count = 0;
    /* Sockets and other systems' pipes have the same type, but fail this call. */
    const bool is_pipe =
        type == FILE_TYPE_PIPE && PeekNamedPipe(handle, NULL, 0, NULL, &count, NULL);
    if (is_pipe && count == 0)
        CreateTimerQueueTimer(&timer, NULL, cancel_read, handle, period, period, WT_EXECUTEDEFAULT);
    SetLastError(0); /* A console's read succeeds on Ctrl-C, and only sets the error. */
    const bool is_read = ReadFile(handle, to, (DWORD)min_u64(size, MAX_TRANSFER), &count, NULL);
    const DWORD code = GetLastError();
    if (timer) DeleteTimerQueueTimer(NULL, timer, INVALID_HANDLE_VALUE);
    if (count > 0 && (is_read || code == ERROR_MORE_DATA)) return count;
    /* A pipe ends with an error. An empty read from one only means that nothing was written. */
    if (code == ERROR_OPERATION_ABORTED || (is_read && is_pipe))
        errno = EAGAIN;
    else if (is_read || code == ERROR_BROKEN_PIPE || code == ERROR_HANDLE_EOF)
        return 0;
    else
        errno = cmill_errno_of(code);
    return -1;
}
