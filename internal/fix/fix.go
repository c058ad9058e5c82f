package fix
