//! Turns a file's bytes into text, and edited text back into bytes of the same kind.

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How much of a file decides whether it is binary.
const BINARY_PROBE: usize = 8000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    byte_order_mark: bool,
    /// Any bytes that are not UTF-8 are read as Latin-1, which keeps each of them.
    latin1: bool,
}

impl Encoding {
    /// Fails with the reason why the bytes are not source text.
    pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Self), &'static str> {
        if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
            return Err("the file is UTF-16; save it as UTF-8");
        }
        if is_binary(&bytes[..bytes.len().min(BINARY_PROBE)]) {
            return Err("the file is binary");
        }
        if memchr::memchr(b'\n', &bytes).is_none() && bytes.trim_ascii_end().contains(&b'\r') {
            return Err("the file's lines end in a bare CR; save it with LF or CRLF");
        }
        let byte_order_mark = bytes.starts_with(UTF8_MARK);
        if byte_order_mark {
            bytes.drain(..UTF8_MARK.len());
        }
        let (text, latin1) = match String::from_utf8(bytes) {
            Ok(text) => (text, false),
            Err(error) => (error.as_bytes().iter().copied().map(char::from).collect(), true),
        };
        Ok((text, Self { byte_order_mark, latin1 }))
    }

    /// The bytes of a whole file.
    pub fn encode(self, text: &str) -> Vec<u8> {
        self.encode_part(&format!("{}{text}", self.mark()))
    }

    /// What stands before the first line.
    pub fn mark(self) -> &'static str {
        match (self.byte_order_mark, self.latin1) {
            (false, _) => "",
            (true, false) => "\u{feff}",
            (true, true) => "\u{ef}\u{bb}\u{bf}",
        }
    }

    pub fn encode_part(self, text: &str) -> Vec<u8> {
        if self.latin1 {
            text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect()
        } else {
            text.as_bytes().to_vec()
        }
    }
}

/// Compilers let a stray NUL pass, so one alone does not cost the file.
fn is_binary(bytes: &[u8]) -> bool {
    let controls =
        bytes.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    memchr::memchr(0, bytes).is_some() && controls.count() > bytes.len() / 32
}

#[cfg(test)]
mod tests {
    use super::Encoding;

    #[test]
    fn every_decoded_file_encodes_to_its_own_bytes() {
        let samples: [&[u8]; 5] = [
            b"",
            b"a\r\nb",
            b"\xEF\xBB\xBFx\n",
            b"! caf\xE9 \x85\n",
            b"\xEF\xBB\xBF\xC3\xA9\xE9\n",
        ];
        for bytes in samples {
            let (text, encoding) = Encoding::decode(bytes.to_vec()).unwrap();
            assert!(!text.starts_with('\u{feff}'));
            assert_eq!(encoding.encode(&text), bytes);
        }
    }
}
