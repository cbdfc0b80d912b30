//! What is known of a variable with no regard to conditions.

/// The worst that some code does to the count of `enter data` references.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReferenceChange {
    /// At most so many that it did not take itself.
    pub dropped: u8,
    /// At least so many of its own are left.
    pub taken: u8,
}

impl ReferenceChange {
    pub const ALL_DROPPED: Self = Self { dropped: u8::MAX, taken: 0 };

    pub fn then(self, next: Self) -> Self {
        Self {
            dropped: self.dropped.saturating_add(next.dropped.saturating_sub(self.taken)),
            taken: next.taken.saturating_add(self.taken.saturating_sub(next.dropped)),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self { dropped: self.dropped.max(other.dropped), taken: self.taken.min(other.taken) }
    }
}

/// What may be done to a variable somewhere, in whatever order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions(u16);

impl Actions {
    pub const NONE: Self = Self(0);
    pub const HOST_READ: Self = Self(1);
    pub const HOST_WRITE: Self = Self(2);
    pub const DEVICE_READ: Self = Self(4);
    pub const DEVICE_WRITE: Self = Self(8);
    pub const MAP: Self = Self(16);
    pub const FETCH: Self = Self(32);
    pub const SEND: Self = Self(64);
    /// It is needed on the device, or removed from it.
    pub const CLAUSE: Self = Self(128);
    pub const UNKNOWN: Self = Self(256);
    pub const ALIAS: Self = Self(512);
    /// Code that is not followed may read or write either copy.
    pub const TOUCH: Self = Self(1024);
    /// A mapping starts with the host's values.
    pub const COPY_IN: Self = Self(2048);
    pub const HOST: Self = Self::HOST_READ.and(Self::HOST_WRITE);
    pub const DEVICE: Self = Self::DEVICE_READ.and(Self::DEVICE_WRITE);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub fn only(self, of: Self) -> bool {
        self.0 & !of.0 == 0
    }
}
