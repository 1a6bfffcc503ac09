"""The differences between the official PostgreSQL image and Bitnami's."""

from collections.abc import Callable
from dataclasses import dataclass

from ..default_images import DEFAULT_IMAGES
from .settings import PostgresSettings

PORT = 5432


@dataclass(frozen=True, kw_only=True)
class Flavour:
    """The users, folders and variables of one family of PostgreSQL images."""

    image: str
    exporter_image: str = DEFAULT_IMAGES["postgres-exporter"]
    uid: int
    gid: int | None = None
    """The group that the server runs as. Defaults to `uid`."""
    exporter_uid: int = 65534
    mount_path: str
    password_variable: str
    admin_password_variable: str
    variables: Callable[[PostgresSettings], dict[str, str]]
    init_script: str | None = None


OFFICIAL = Flavour(
    image=DEFAULT_IMAGES["postgres"],
    uid=999,
    mount_path="/var/lib/postgresql/data",
    password_variable="APP_PASSWORD",
    admin_password_variable="POSTGRES_PASSWORD",
    variables=lambda settings: {
        # initdb refuses the volume's root, which holds lost+found.
        "PGDATA": "/var/lib/postgresql/data/pgdata",
        "APP_USER": settings.user,
        "APP_DATABASE": settings.name,
    },
    # The image makes its POSTGRES_USER a superuser, and agents can read the application's URL.
    init_script="create-application-role.sh",
)

BITNAMI = Flavour(
    image=DEFAULT_IMAGES["postgres-bitnami"],
    uid=1001,
    # Only this group may write the image's conf, tmp and logs folders.
    gid=0,
    mount_path="/bitnami/postgresql",
    password_variable="POSTGRES_PASSWORD",
    admin_password_variable="POSTGRES_POSTGRES_PASSWORD",
    variables=lambda settings: {
        "PGDATA": "/bitnami/postgresql/data",
        "POSTGRESQL_VOLUME_DIR": "/bitnami/postgresql",
        "POSTGRESQL_PORT_NUMBER": str(PORT),
        "POSTGRES_USER": settings.user,
        "POSTGRES_DATABASE": settings.name,
        "POSTGRESQL_SHARED_PRELOAD_LIBRARIES": "pgaudit",
        "POSTGRESQL_CLIENT_MIN_MESSAGES": "error",
        "POSTGRESQL_ENABLE_LDAP": "no",
        "POSTGRESQL_ENABLE_TLS": "no",
        "POSTGRESQL_LOG_HOSTNAME": "false",
        "POSTGRESQL_LOG_CONNECTIONS": "false",
        "POSTGRESQL_LOG_DISCONNECTIONS": "false",
        "POSTGRESQL_PGAUDIT_LOG_CATALOG": "off",
        "BITNAMI_DEBUG": "false",
    },
)

FLAVOURS = {"official": OFFICIAL, "bitnami": BITNAMI}
