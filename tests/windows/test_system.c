/* What only Windows has: its paths and wildcards, files that others hold, access control lists,
 * and the search for DLLs. */
#include "../unit/support.h"

#include "os/environment.h"
#include "os/file_lookup.h"
#include "os/library.h"
#include "os/name_calls.h"
#include "os/new_file.h"
#include "os/output_folder.h"
#include "os/private_file.h"
#include "os/signals.h"
#include "os/windows/win32.h"

#include <aclapi.h>

static cmill_error *const error = &last_error;

static void write_file(const char *path, const char *text) {
    output_file file;
    assert_ok(cmill_output_open(&file, path, error));
    assert_ok(cmill_output_write(&file, text, strlen(text), 0, error));
    assert_ok(cmill_outputs_commit(&file, 1, error));
    cmill_output_close(&file);
}

static void assert_holds(const char *path, const char *text) {
    input_file file;
    char found[16] = "";
    assert_ok(cmill_input_open(&file, path, error));
    assert_ok(cmill_input_read(&file, found, min_u64(file.size, sizeof found - 1), 0, error));
    cmill_input_close(&file);
    assert_string_equal(found, text);
}

/* Opens a file as most programs do, which lets others only read it. */
static HANDLE hold(const char *path) {
    HANDLE file = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    assert_true(file != INVALID_HANDLE_VALUE);
    return file;
}

/* ---- Paths ---- */

TEST(a_path_splits_after_its_root_or_its_last_separator) {
    static const char *const cases[][3] = {{"a", ".", "a"},
                                           {"a\\b/c", "a\\b", "c"},
                                           {"\\a", "\\", "a"},
                                           {"C:a", "C:", "a"},
                                           {"C:\\a", "C:\\", "a"},
                                           {"c:/a/b", "c:/a", "b"},
                                           {"\\\\host\\share\\a", "\\\\host\\share\\", "a"},
                                           {"//host/share", "//host/share", ""},
                                           {"\\\\?\\C:\\a", "\\\\?\\C:\\", "a"},
                                           {"//?/UNC/host/share/a", "//?/UNC/host/share/", "a"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char folder[PATH_CAPACITY];
        assert_string_equal(cmill_split_path(folder, cases[i][0]), cases[i][2]);
        assert_string_equal(folder, cases[i][1]);
    }
}

TEST(a_path_gets_the_prefix_that_lifts_its_limit) {
    static const char *const cases[][2] = {{"C:/a/../b", "\\\\?\\C:\\b"},
                                           {"//host/share/a", "\\\\?\\UNC\\host\\share\\a"},
                                           {"\\\\?\\C:\\a/b", "\\\\?\\C:\\a\\b"},
                                           {"NUL", "\\\\.\\NUL"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wide_path wide;
        char text[64];
        assert_true(cmill_wide_path(&wide, cases[i][0]) &&
                    cmill_narrow(text, sizeof text, wide.text));
        assert_string_equal(text, cases[i][1]);
        assert_int_equal(cmill_is_device_path(&wide), i == 3);
    }
}

TEST(a_name_that_windows_forbids_is_refused_before_any_work) {
    output_file file;
    assert_refused(cmill_output_open(&file, "what?.npy", error), "does not allow such a name");
    assert_refused(cmill_output_open(&file, "at 12:30.npy", error), "does not allow such a name");
    assert_refused(cmill_output_open(&file, "CON", error), "pipe or device");
    assert_ok(cmill_output_open(&file, "nul", error));
    assert_true(file.is_device);
    cmill_output_close(&file);
}

TEST(wildcards_match_as_in_a_shell_but_in_any_case) {
    static const char *const matching[][2] = {
        {"*.npy", "A.NPY"},  {"a*b*c", "abbbcc"}, {"?", "😀"},   {"é*", "Été"},
        {"[0-9][!a]", "7b"}, {"[[]1]*", "[1]x"},  {"[]]", "]"}, {"a[", "a["},
        {"[a-]", "-"},       {".*", ".hidden"},   {"a**", "a"}};
    static const char *const others[][2] = {
        {"*.npy", "a.npyold"}, {"*", ".hidden"}, {"??", "😀"}, {"[0-9]", "a"},
        {"[!a]", "A"},         {"a?", "a"},      {"", "a"}};
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        assert_true(name_matches(matching[i][0], matching[i][1]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(name_matches(others[i][0], others[i][1]));
}

TEST(variables_are_utf8) {
    assert_true(SetEnvironmentVariableW(L"CHECKMILL_TEST", L"Ωμέγα"));
    const char *value = cmill_environment("CHECKMILL_TEST");
    assert_true(SetEnvironmentVariableW(L"CHECKMILL_TEST", L""));
    assert_null(cmill_environment("CHECKMILL_TEST"));
    assert_string_equal(value, "Ωμέγα");
}

TEST(a_tie_is_printed_as_on_other_systems) {
    char text[16];
    snprintf(text, sizeof text, "%.2f %.0f", 0.125, 2.5);
    assert_string_equal(text, "0.12 2");
}

/* ---- Files that others hold ---- */

TEST(a_file_that_is_held_is_not_replaced) {
    write_file("held", "old");
    output_file file;
    assert_ok(cmill_output_open(&file, "held", error));
    HANDLE holder = hold("held");
    assert_fails(cmill_outputs_commit(&file, 1, error), CMILL_ERROR_IO, "It is in use; close it");
    cmill_output_close(&file);
    assert_int_equal(cmill_output_open(&file, "held", error), CMILL_ERROR_IO);
    assert_int_equal(cmill_error_cause(error), CMILL_CAUSE_BUSY);
    CloseHandle(holder);
    assert_holds("held", "old");
}

static DWORD WINAPI let_go_soon(void *holder) {
    Sleep(100);
    return (DWORD)CloseHandle(holder);
}

TEST(a_scanner_that_holds_a_file_briefly_is_waited_for) {
    write_file("scanned", "old");
    output_file file;
    assert_ok(cmill_output_open(&file, "scanned", error));
    assert_ok(cmill_output_write(&file, "new", 3, 0, error));
    CloseHandle(CreateThread(NULL, 0, let_go_soon, hold("scanned"), 0, NULL));
    assert_ok(cmill_outputs_commit(&file, 1, error));
    cmill_output_close(&file);
    assert_holds("scanned", "new");
}

static cmill_status allow(const char *path, const void *state, cmill_error *unused) {
    (void)path;
    (void)state;
    (void)unused;
    return CMILL_OK;
}

static cmill_status write_folder(const char *text) {
    output_folder folder;
    uint64_t size;
    cmill_status status = cmill_folder_open(&folder, "folder\\", allow, NULL, error);
    if (status == CMILL_OK) status = cmill_folder_write(&folder, "a", text, strlen(text), 0, error);
    if (status == CMILL_OK) status = cmill_folder_sync(&folder, &size, error);
    if (status == CMILL_OK) status = cmill_folder_commit(&folder, error);
    cmill_folder_close(&folder);
    return status;
}

TEST(a_folder_is_replaced_only_while_none_of_its_files_is_open) {
    assert_ok(cmill_make_folders("folder", error));
    assert_ok(write_folder("first"));
    input_file reader;
    assert_ok(cmill_input_open(&reader, "folder/a", error));
    assert_refused(write_folder("second"), "a file in it is open");
    cmill_input_close(&reader);
    assert_holds("folder/a", "first");
    assert_ok(write_folder("third"));
    assert_holds("folder/a", "third");
    assert_false(cmill_path_exists(".folder.checkmill"));
    cmill_delete_flat_folder("folder");
}

TEST(a_folder_that_is_held_keeps_its_name) {
    assert_ok(write_folder("first"));
    input_file reader;
    assert_ok(cmill_input_open(&reader, "folder/a", error));
    assert_true(!cmill_fs_rename("folder", "moved") && errno == EBUSY);
    cmill_input_close(&reader);

    /* This is how Windows holds a program's current folder. */
    HANDLE shell = CreateFileA("folder", FILE_TRAVERSE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                               OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    output_folder folder;
    assert_refused(cmill_folder_open(&folder, "folder", allow, NULL, error), "is open");
    cmill_folder_close(&folder);
    CloseHandle(shell);

    assert_true(SetFileAttributesA("folder/a", FILE_ATTRIBUTE_READONLY));
    cmill_delete_flat_folder("folder");
    assert_false(cmill_path_exists("folder"));
}

TEST(a_lock_keeps_out_lockers_but_not_readers) {
    write_file("lock", "mark");
    const file_handle first = cmill_fs_open("lock", ACCESS_LOCK);
    const file_handle second = cmill_fs_open("lock", ACCESS_LOCK);
    const file_handle reader = cmill_fs_open("lock", ACCESS_READ);
    assert_true(cmill_fs_try_lock(first));
    assert_true(!cmill_fs_try_lock(second) && errno == EWOULDBLOCK);
    assert_true(cmill_fs_is_locked(reader));
    assert_holds("lock", "mark");
    cmill_fs_close(first);
    assert_false(cmill_fs_is_locked(reader));
    cmill_fs_close(reader);
    assert_true(cmill_fs_try_lock(second));
    cmill_fs_close(second);
}

TEST(an_empty_pipe_can_be_given_up_and_then_read) {
    HANDLE from, to;
    char bytes[4];
    DWORD written;
    assert_true(CreatePipe(&from, &to, NULL, 0));
    assert_true(cmill_fs_read_next(our_handle(from), bytes, sizeof bytes, 5) < 0 &&
                errno == EAGAIN);
    assert_true(WriteFile(to, "\r\n\032", 3, &written, NULL) && CloseHandle(to));
    assert_int_equal(cmill_fs_read_next(our_handle(from), bytes, sizeof bytes, 5), 3);
    assert_memory_equal(bytes, "\r\n\032", 3);
    assert_int_equal(cmill_fs_read_next(our_handle(from), bytes, sizeof bytes, 5), 0);
    CloseHandle(from);
}

/* ---- Permissions ---- */

static bool everyone_may_read(const char *path) {
    PACL list;
    PSECURITY_DESCRIPTOR descriptor;
    assert_int_equal(GetNamedSecurityInfoA(path, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                                           NULL, &list, NULL, &descriptor),
                     ERROR_SUCCESS);
    bool may_read = false;
    void *item;
    for (DWORD i = 0; GetAce(list, i, &item); i++) {
        ACCESS_ALLOWED_ACE *entry = item;
        may_read |= entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE &&
                    entry->Mask & FILE_READ_DATA && IsWellKnownSid(&entry->SidStart, WinWorldSid);
    }
    LocalFree(descriptor);
    return may_read;
}

/* Wine derives a file's list from its Unix mode, which lets everyone read by default. */
TEST(a_private_file_and_its_replacement_are_closed_to_others) {
    write_file("secret", "old");
    assert_true(everyone_may_read("secret"));
    private_file file;
    assert_ok(private_file_open(&file, "secret", error));
    assert_true(private_file_restrict(&file));
    private_file_close(&file);
    assert_false(everyone_may_read("secret"));
    write_file("secret", "new");
    assert_false(everyone_may_read("secret"));

    assert_ok(private_file_open(&file, "fresh", error));
    private_file_close(&file);
    assert_false(everyone_may_read("fresh"));
}

/* ---- The console ---- */

/* Starts the thread on which Windows delivers an event, and waits until the event is recorded. */
static HANDLE deliver(DWORD event, int expected_signal) {
    FARPROC routine = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
    assert_non_null(routine);
    note_stop_signal(0);
    HANDLE thread = CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(void (*)(void))routine,
                                 (void *)(uintptr_t)event, 0, NULL);
    while (!pending_stop_signal()) Sleep(1);
    assert_int_equal(pending_stop_signal(), expected_signal);
    return thread;
}

/* Windows ends the process as soon as the handler of a closing console returns. */
TEST(console_events_are_stop_signals_and_closing_leaves_time_to_finish) {
    handle_signals();
    defer_stop_signals();
    assert_int_equal(WaitForSingleObject(deliver(CTRL_BREAK_EVENT, 15), INFINITE), WAIT_OBJECT_0);
    assert_int_equal(WaitForSingleObject(deliver(CTRL_CLOSE_EVENT, 1), 100), WAIT_TIMEOUT);
}

/* ---- Libraries ---- */

TEST(a_library_is_never_taken_from_the_current_folder) {
    static const char *const names[] = {"planted.dll", NULL};
    char original[PATH_CAPACITY], here[PATH_CAPACITY];
    assert_true(GetModuleFileNameA(GetModuleHandleA("cmocka.dll"), original, sizeof original));
    assert_true(CopyFileA(original, names[0], FALSE) && GetCurrentDirectoryA(sizeof here, here));
    const char drive[] = {here[0], ':', '\0'};
    const char *const relative_paths[] = {"", ".", ";;.\\;", drive};
    for (size_t i = 0; i < COUNT_OF(relative_paths); i++) {
        assert_true(SetEnvironmentVariableA("PATH", relative_paths[i]));
        assert_null(cmill_library_open(names, error));
        assert_non_null(strstr(error->message, "planted.dll: "));
    }
    assert_true(SetEnvironmentVariableA("PATH", here));
    HMODULE library = cmill_library_open(names, error);
    assert_non_null(library);
    FreeLibrary(library);
}

#ifdef CUDA_STAND_IN
#include "gpu/cuda/api.h"

TEST(only_a_card_in_compute_only_mode_keeps_a_kernel_resident) {
    assert_non_null(cmill_library_open((const char *[]){CUDA_STAND_IN, NULL}, error));
    gpu_listing listing = {0};
    cmill_cuda_list(&listing);
    assert_int_equal(listing.count, 2);
    assert_false(listing.devices[0].has_ring);
    assert_true(listing.devices[1].has_ring);
}
#endif

int main(void) {
    char scratch[] = "system-XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch) != 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_splits_after_its_root_or_its_last_separator),
        cmocka_unit_test(a_path_gets_the_prefix_that_lifts_its_limit),
        cmocka_unit_test(a_name_that_windows_forbids_is_refused_before_any_work),
        cmocka_unit_test(wildcards_match_as_in_a_shell_but_in_any_case),
        cmocka_unit_test(variables_are_utf8),
        cmocka_unit_test(a_file_that_is_held_is_not_replaced),
        cmocka_unit_test(a_scanner_that_holds_a_file_briefly_is_waited_for),
        cmocka_unit_test(a_folder_is_replaced_only_while_none_of_its_files_is_open),
        cmocka_unit_test(a_folder_that_is_held_keeps_its_name),
        cmocka_unit_test(a_tie_is_printed_as_on_other_systems),
        cmocka_unit_test(a_lock_keeps_out_lockers_but_not_readers),
        cmocka_unit_test(an_empty_pipe_can_be_given_up_and_then_read),
        cmocka_unit_test(a_private_file_and_its_replacement_are_closed_to_others),
        cmocka_unit_test(a_library_is_never_taken_from_the_current_folder),
        cmocka_unit_test(console_events_are_stop_signals_and_closing_leaves_time_to_finish),
#ifdef CUDA_STAND_IN
        cmocka_unit_test(only_a_card_in_compute_only_mode_keeps_a_kernel_resident),
#endif
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (chdir("..") == 0) cmill_delete_flat_folder(scratch);
    return failures;
}
