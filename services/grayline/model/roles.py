"""What a caller of the gateway may do."""

from enum import StrEnum


class Role(StrEnum):
    """Each includes those before it. Whether an approval counts is still for the policy to say."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        return list(Role).index(self)

    def includes(self, other: "Role") -> bool:
        return self.rank >= other.rank
