// What node:fs leaves out of linux/fcntl.h. The numbers are the same on x64 and arm64.
export const AT_FDCWD = -100;
export const O_CLOEXEC = 0o2000000;
export const O_PATH = 0o10000000;
