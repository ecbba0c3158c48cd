/* Creates private files, on Windows. A private file's access control list names only the
 * user, and inherits nothing from its folder. */
#include "os/private_file.h"

#include "os/system_error.h"
#include "os/windows/win32.h"

#include <aclapi.h>

/* A security descriptor, with everything that it points to. It must not be copied. */
typedef struct {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    union {
        TOKEN_USER token;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    union {
        ACL list;
        DWORD room[(sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE) / 4];
    } access;
} private_permissions;

/* A folder passes its permissions on to what is created in it. */
static bool make_permissions(private_permissions *self, bool is_folder) {
    HANDLE token;
    DWORD size;
    if (!check_call(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))) return false;
    const bool has_user =
        check_call(GetTokenInformation(token, TokenUser, &self->user, sizeof self->user, &size));
    CloseHandle(token);
    if (!has_user) return false;
    PSID user = self->user.token.User.Sid;
    const DWORD inherited = is_folder ? OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE : 0;
    self->attributes = (SECURITY_ATTRIBUTES){sizeof self->attributes, &self->descriptor, FALSE};
    return check_call(
        InitializeAcl(&self->access.list, sizeof self->access, ACL_REVISION) &&
        AddAccessAllowedAceEx(&self->access.list, ACL_REVISION, inherited, FILE_ALL_ACCESS, user) &&
        InitializeSecurityDescriptor(&self->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
        SetSecurityDescriptorOwner(&self->descriptor, user, FALSE) &&
        SetSecurityDescriptorDacl(&self->descriptor, TRUE, &self->access.list, FALSE) &&
        SetSecurityDescriptorControl(&self->descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED));
}

bool make_private_folder(const char *path) {
    private_permissions permissions;
    wide_path wide;
    return make_permissions(&permissions, true) && cmill_wide_path(&wide, path) &&
           check_call(CreateDirectoryW(wide.text, &permissions.attributes));
}

cmill_status private_file_open(private_file *file, const char *path, cmill_error *error) {
    private_permissions permissions;
    wide_path wide;
    file->descriptor = NO_FILE;
    if (make_permissions(&permissions, false) && cmill_wide_path(&wide, path))
        file->descriptor = cmill_open_wide(&wide, GENERIC_READ | GENERIC_WRITE | WRITE_DAC,
                                           OPEN_ALWAYS, 0, &permissions.attributes);
    file->is_open = file->descriptor >= 0;
    return file->is_open ? CMILL_OK : cmill_fail_errno(error, errno, "open", path);
}

/* An owner can always change the permissions again. Administrators can read any file anyway, and
 * they own what a user copies in an elevated session. */
static bool has_trusted_owner(HANDLE file, PSID user) {
    PSID owner;
    PSECURITY_DESCRIPTOR descriptor;
    if (GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL, NULL, NULL,
                        &descriptor) != ERROR_SUCCESS)
        return false;
    const bool is_trusted =
        owner && (EqualSid(owner, user) || IsWellKnownSid(owner, WinBuiltinAdministratorsSid));
    LocalFree(descriptor);
    return is_trusted;
}

/* FAT and exFAT keep no permissions. */
bool private_file_restrict(const private_file *file) {
    HANDLE handle = native_handle(file->descriptor);
    private_permissions permissions;
    DWORD abilities;
    return make_permissions(&permissions, false) &&
           GetVolumeInformationByHandleW(handle, NULL, 0, NULL, NULL, &abilities, NULL, 0) &&
           abilities & FILE_PERSISTENT_ACLS &&
           has_trusted_owner(handle, permissions.user.token.User.Sid) &&
           SetKernelObjectSecurity(handle, DACL_SECURITY_INFORMATION, &permissions.descriptor);
}
